// From a stall to its cause: waits, calls, the disk I/O behind them, and what is in flight.
import assert from "node:assert/strict";
import { test } from "node:test";
import { chips, choose, click, expectCommandAgrees, figure, go, importRows, labels, open, parameter, row, sql, viewing } from "./steps.js";
import { drag, run, settle, shownTable, spot } from "./support.js";

const idsOf = async (page, noun) => (await labels(page)).flatMap((label) => label.match(`^${noun} (\\d+):`)?.[1] ?? []).sort();
const sqlIds = (query, trace) => sql(query, trace).split("\n").filter(Boolean).sort();

async function litDots(page) {
	await settle(page);
	const paths = await page.$$eval(".dots .lit", (all) => all.map((path) => path.getAttribute("d")));
	return paths.join("").match(/v/g)?.length ?? 0;
}

test("a lane for each thread that stalled, and a click from a wait to its I/O and back", () => {
	run("make-random-trace", "waits.db", "3000", "20", "waits");
	const ask = (query) => sql(query, "waits.db");
	return viewing(["waits.db"], async (page) => {
		const threads = ask("SELECT coalesce(thread_name || ' (' || tid || ')', process, '[unknown]') FROM io_wait WHERE state != 'summed' GROUP BY 1 ORDER BY max(wait_time_ns) DESC");
		assert.deepEqual(await page.locator(".lane title").allTextContents(), threads.split("\n"));
		await click(page, "Waits");
		assert.match(await page.textContent("#command"), /--table io_wait/);
		await expectCommandAgrees(page);

		const [id, reason, start, end] = ask(`SELECT wait_id, reason, start_time_ns, end_time_ns FROM io_wait w WHERE state = 'complete'
			AND wait_id IN (SELECT wait_id FROM io_wait_link) ORDER BY wait_time_ns DESC LIMIT 1`).split("|");
		const length = end - start;
		await go(page, { from: `${Math.round(start - length / 2)}ns`, to: `${Math.round(end - length / 4)}ns`, "io_wait.where": `wait_id = ${id}` });
		assert.deepEqual(await page.locator(".reason").allTextContents(), [reason]);
		const [bar, area] = await Promise.all([page.locator(".waits .lit").boundingBox(), page.locator(".waits .area").boundingBox()]);
		assert.ok(Math.abs((bar.x - area.x) / area.width - 0.4) < 0.01 && Math.abs(bar.x + bar.width - area.x - area.width) < 2);
		await page.mouse.move(...(await spot(page, "waits", 0.7)));
		await page.locator("#tip", { hasText: new RegExp(`^Wait ${id}.*Reason${reason}`) }).waitFor();
		await page.mouse.click(...(await spot(page, "waits", 0.7)));
		await page.waitForURL(/only=/);
		const ios = sqlIds(`SELECT io_id FROM io_wait_link WHERE wait_id = ${id}`, "waits.db");
		assert.deepEqual([await idsOf(page, "Wait"), await idsOf(page, "I/O")], [[id], ios]);

		await page.getByText(`I/O ${ios[0]}:`).click();
		await settle(page);
		assert.equal(parameter(page, "table"), null);
		assert.deepEqual([...new Set(await idsOf(page, "Wait"))], sqlIds(`SELECT wait_id FROM io_wait_link WHERE io_id = ${ios[0]}`, "waits.db"));
	});
});

test("a call opens to the I/O behind it, which lights up", () => {
	run("make-random-trace", "calls.db", "400", "20", "calls");
	const id = sql(`SELECT call_id FROM file_io_link JOIN disk_io USING (io_id) WHERE min_offset_bytes NOT NULL
		GROUP BY 1 ORDER BY count(*) DESC LIMIT 1`, "calls.db");
	const behind = `FROM file_io_link JOIN disk_io USING (io_id) WHERE call_id = ${id}`;
	return viewing(["calls.db"], async (page) => {
		await go(page, { table: "file_io", by: "none", sort: "call_id", from: `${sql(`SELECT start_time_ns FROM file_io WHERE call_id = ${id}`, "calls.db")}ns` });
		assert.ok((await litDots(page)) > 20);
		await page.locator("#rows .row", { hasText: `Call ${id}:` }).locator(".twist").click();
		assert.deepEqual(await idsOf(page, "I/O"), sqlIds(`SELECT io_id ${behind}`, "calls.db"));
		assert.equal(await litDots(page), Number(sql(`SELECT count(min_offset_bytes) ${behind}`, "calls.db")));
	});
});

test("a zoom within one slow write shows that write, by name", () => {
	const reads = Array.from({ length: 50 }, (_, i) => [i + 1, "reader", 5, "read", "/a", 4096, "sda", i * 4096, i / 100, i / 100 + 0.001]);
	importRows("spike.db", [...reads, [51, "slow", 6, "write", "/b", 8192, "sda", 1e9, 0.6, 0.68], [52, "reader", 5, "read", "/a", 4096, "sda", 0, 0.99, 1]]);
	return viewing(["spike.db"], async (page) => {
		await drag(page, await spot(page, "utilization", 0.61), await spot(page, "utilization", 0.67));
		assert.deepEqual(await labels(page), ["slow (6)"]);
		assert.match((await chips(page))[0], /with all in flight$/);
		assert.deepEqual(await page.locator("#legend .legend").allTextContents(), ["slow (6)"]);
		await expectCommandAgrees(page);
		await page.mouse.move(...(await spot(page, "utilization", 0.5)));
		await page.locator("#tip", { hasText: /slow \(6\)100\.0%.*I\/O 51.*IO Time80\.0 ms/ }).waitFor();
		await page.keyboard.press("Escape");
		assert.ok(await page.isHidden("#tip"));
	});
});

test("a single I/O is drawn whatever the filters are, and the table is as it was afterwards", () => {
	importRows("two.db", [[1, "early", 1, "read", "/a", 4096, "sda", 0, 0, 4], [2, "late", 2, "read", "/b", 4096, "sda", 9000, 6, 10]]);
	return viewing(["two.db"], async (page) => {
		await open(page, "early (1)");
		await choose(page, "early (1)");
		const before = [await labels(page), parameter(page, "select")];
		await page.mouse.click(...(await spot(page, "utilization", 0.8)));
		await page.waitForURL(/only=2/);
		await click(page, "Remove: Only I/O 2");
		assert.deepEqual([await labels(page), parameter(page, "select")], before);

		await go(page, { process: "early", only: "2" });
		assert.deepEqual((await page.locator("#legend .legend").allTextContents()).sort(), ["early (1)", "late (2)"]);
		assert.equal(await litDots(page), 1);
	});
});

test("each table keeps its view, and a filter on names narrows the graphs and the others", () => {
	run("make-random-trace", "all.db", "3000", "20", "calls");
	const total = async (page) => figure((await shownTable(page)).at(-1)[1]);
	return viewing(["all.db", "--by", "io_type", "--columns", "count,size", "--sort", "size", "--where", "io_time_ns > 9000"], async (page) => {
		const [before, command] = [await shownTable(page), await page.textContent("#command")];
		await click(page, "File I/O");
		assert.deepEqual(await chips(page), ["Disk I/O: IO Time is over 9.00 us"]);
		await click(page, "Disk I/O");
		assert.deepEqual([await shownTable(page), await page.textContent("#command")], [before, command]);

		await go(page, { table: "file_io" });
		await choose(page, "cc1 (6001)");
		await click(page, "Filter to");
		assert.deepEqual(await page.locator("#legend .legend").allTextContents(), ["cc1 (6001)"]);
		await click(page, "Disk I/O");
		assert.equal(await total(page), sql("SELECT count(DISTINCT io_id) FROM disk_io_part WHERE pid = 6001", "all.db"));
		await expectCommandAgrees(page);
		await page.locator(".chip").click();
		await click(page, "File I/O");
		assert.equal(await total(page), sql("SELECT count(*) FROM file_io", "all.db"));
	});
});

test("a finding about waits opens in their table, and stays in sight", () => {
	run("make-random-trace", "stalls.db", "20000", "20", "waits");
	const findings = JSON.parse(run("ioledger", "explain", "stalls.db", "--format", "json"));
	const index = findings.findLastIndex(({ victim }) => victim);
	return viewing(["stalls.db"], async (page) => {
		await page.click("#findings-toggle");
		await page.getByRole("button", { name: "Show in the table" }).nth(index).click();
		const total = (await shownTable(page)).at(-1);
		assert.deepEqual(total.filter(Boolean), run("bash", "-c", findings[index].command).trimEnd().split("\n").at(-1).split(/ {2,}/));
		assert.doesNotMatch(await page.textContent("#command"), /--in-flight/);
		await page.reload();
		await settle(page);
		const box = await page.locator("#finding-list [aria-current] b", { hasText: findings[index].headline }).boundingBox();
		assert.ok(box.y >= 0 && box.y + box.height < 657);
	}, { width: 1366, height: 657 });
});

test("among many disks, that of the selected rows is drawn and scrolled to", () => {
	const rows = Array.from({ length: 12 }, (_, disk) => Array.from({ length: 40 - disk }, (__, i) => [`p${disk}`, disk + 1, "read", "/a", 4096, `d${disk}`, i * 4096, i, i + 0.5]));
	importRows("disks.db", rows.flat().map((cells, i) => [i + 1, ...cells]));
	return viewing(["disks.db", "--sort", "requests"], async (page) => {
		const title = page.locator(".panel text", { hasText: "Disk Offsetd11" });
		assert.equal(await title.count(), 0);
		await page.getByText("no graphs: 4.").waitFor({ state: "attached" });
		for (const [process, disk] of [["p11 (12)", "d11"], ["p7 (8)", "d7"]]) {
			await choose(page, process);
			const [text, plots] = [await page.locator(".panel text", { hasText: `Disk Offset${disk}` }).boundingBox(), await page.locator("#plots").boundingBox()];
			assert.ok(text.y >= plots.y - 2 && text.y < plots.y + 30);
		}
		await open(page, "p7 (8)");
		assert.ok(await row(page, "/a").isVisible());
	}, { width: 1366, height: 657 });
});
