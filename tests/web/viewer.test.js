// The page, used as a person would. Figures are compared with the command line's, or with plain SQL.
import assert from "node:assert/strict";
import { copyFileSync, readFileSync, renameSync } from "node:fs";
import { resolve } from "node:path";
import { test } from "node:test";
import { choose, click, clipboard, download, expectCommandAgrees, figure, header, importRows, importStacks, onPage, open, parameter, press, row, sql, type, viewing } from "./steps.js";
import { drag, inFirefox, run, settle, shownTable, spot } from "./support.js";

const HOSTILE = "<script>window.ran=1</script><img src=x onerror=\"window.ran=1\">'$(touch ran)`touch ran`!]]>";

test("dragging columns across the bar regroups, and back and reload keep the view", () =>
	viewing(["t.db", "--by", "process_name", "--columns", "count,size,io_type,io_time:p99"], async (page) => {
		await expectCommandAgrees(page);
		await header(page, "Type").dragTo(header(page, "Process Name"), { targetPosition: { x: 2, y: 10 } });
		assert.equal(parameter(page, "by"), "io_type,process_name");
		await expectCommandAgrees(page);
		const counts = (await shownTable(page)).slice(1, -1).map(([label, count]) => `${label}|${figure(count)}`);
		assert.equal(counts.sort().join("\n"), sql("SELECT io_type, count(*) FROM disk_io GROUP BY 1"));
		assert.deepEqual((await page.locator("#legend .legend").allTextContents()).sort(), ["flush", "read", "write"]);

		await header(page, "Process Name").dragTo(header(page, "Count"), { targetPosition: { x: 2, y: 10 } });
		assert.deepEqual([parameter(page, "by"), parameter(page, "columns")], ["io_type", "process_name,count,size,io_time:p99"]);
		await expectCommandAgrees(page);
		await page.goBack();
		await settle(page);
		await open(page, "read");
		const shown = await shownTable(page);
		await page.reload();
		assert.deepEqual(await shownTable(page), shown);
		assert.equal(shown.length, 5 + Number(sql("SELECT count(*) FROM (SELECT DISTINCT process_name FROM disk_io_part WHERE io_type = 'read')")));
	}));

test("the table follows a zoom, a selected time and a box", () =>
	viewing(["t.db", "--by", "disk"], async (page) => {
		const total = async () => figure((await shownTable(page)).at(-1)[1]);
		const between = (from, to) => `coalesce(complete_time_ns, 1e18) >= round(${parameter(page, from)} * 1e9) AND coalesce(init_time_ns, complete_time_ns) < round(${parameter(page, to)} * 1e9)`;
		const endS = sql("SELECT value / 1e9 FROM trace_info WHERE key = 'duration_ns'");
		assert.deepEqual(await page.locator("#axis .mark").allTextContents(), ["warm", "load"]);
		await drag(page, await spot(page, "offset", 0.2), await spot(page, "offset", 0.6));
		assert.ok(Math.abs(parameter(page, "from") / endS - 0.2) < 0.002 && Math.abs(parameter(page, "to") / endS - 0.6) < 0.002);
		await expectCommandAgrees(page);
		const zoomed = await total();
		assert.equal(zoomed, sql(`SELECT count(*) FROM disk_io WHERE ${between("from", "to")}`));

		await click(page, "Select");
		await drag(page, await spot(page, "latency", 0.5), await spot(page, "latency", 0.25));
		assert.equal(await total(), sql(`SELECT count(*) FROM disk_io WHERE ${between("pick_from", "pick_to")}`));
		const [left] = await spot(page, "offset", 0.25);
		assert.ok(Math.abs((await page.locator("#picked").boundingBox()).x - left) < 2);
		await page.goBack();
		assert.equal(await total(), zoomed);

		await click(page, "Box");
		await drag(page, await spot(page, "latency", 0.1, 0.02), await spot(page, "latency", 0.9, 0.3));
		assert.match(parameter(page, "box"), /^disk IS 'sda' AND io_time_ns BETWEEN \d{6,} AND \d+$/);
		assert.equal(await total(), sql(`SELECT count(*) FROM disk_io WHERE ${between("from", "to")} AND ${parameter(page, "box")}`));
		assert.notEqual(await total(), "0");
		await click(page, "Whole trace");
		assert.equal(await total(), "6000");
	}));

test("a tree opens down to single I/Os, which load as they are scrolled", () =>
	viewing(["t.db", "--by", "disk,io_type", "--columns", "count,io_time:max", "--sort", "-io_time:max"], async (page) => {
		await open(page, "sda");
		await open(page, "sdb");
		await expectCommandAgrees(page, 1);
		await open(page, "sdb");
		await open(page, "write");
		const wanted = sql("SELECT io_id FROM disk_io WHERE disk = 'sda' AND io_type = 'write' ORDER BY io_time_ns DESC, io_id").split("\n");
		const shownIds = async () => (await shownTable(page)).flatMap(([label]) => label.match(/^I\/O (\d+): write/)?.[1] ?? []);
		const first = await shownIds();
		assert.ok(first.length > 10 && first.length < 100 && wanted.length > 2000);
		assert.deepEqual(first, wanted.slice(0, first.length));
		const rowCount = async () => Number(await page.getAttribute("#grid", "aria-rowcount"));
		assert.ok((await rowCount()) < 300);
		for (let tries = 0; tries < 20 && (await shownIds()).at(-1) !== wanted.at(-1); tries++) await page.keyboard.press("End");
		const last = await shownIds();
		assert.deepEqual(last, wanted.slice(-last.length));
		assert.equal(await rowCount(), 2 + 2 + 3 + wanted.length);
	}));

test("copied rows and downloads are the command line's", () =>
	viewing(["t.db", "--by", "process", "--type", "read"], async (page) => {
		const command = await page.textContent("#command");
		const [titles, ...lines] = run("bash", "-c", `${command} --format tsv`).trimEnd().split("\n");
		await choose(page, "rsync (4100)");
		await choose(page, "cc1 (6001)", ["Control"]);
		await page.keyboard.press("Control+c");
		await settle(page);
		const wanted = ["rsync", "cc1"].map((name) => lines.find((line) => line.startsWith(name)));
		assert.equal(await clipboard(page), [titles, ...wanted, ""].join("\n"));

		await open(page, "cc1 (6001)");
		await page.getByText(/^I\/O \d+/).first().click();
		await click(page, "Copy");
		const [process, id, , size] = (await clipboard(page)).split("\n")[1].split("\t");
		assert.equal(sql(`SELECT process, size_bytes FROM disk_io_part WHERE io_id = ${id} AND pid = 6001`), `${process}|${size}`);

		assert.equal(await download(page, "The table, as CSV", "t-summary.csv"), run("bash", "-c", `${command} --format csv`));
		assert.equal(await download(page, "Its single I/Os, as CSV", "t-ios.csv"), run("ioledger", "export", "t.db", "--type", "read"));
	}));

test("rows can be filtered to and out, and searched for", () =>
	viewing(["t.db", "--by", "path_tree", "--columns", "size:count,count"], async (page) => {
		const expectParts = async (where) => {
			assert.equal(figure((await shownTable(page)).at(-1)[1]), sql(`SELECT count(DISTINCT io_id) FROM disk_io_part WHERE size_bytes NOT NULL AND (${where})`));
			await expectCommandAgrees(page);
		};
		await choose(page, "/home/");
		await choose(page, "[journal]", ["Control"]);
		await click(page, "Filter out");
		await expectParts("coalesce(path, '') NOT LIKE '/home/%' AND kind IS NOT 'journal'");
		await page.locator(".chip").click();
		await row(page, "[metadata]").click({ button: "right" });
		await click(page, "Filter to", "menuitem");
		await expectParts("kind = 'metadata'");
		await page.locator(".chip").click();
		await page.fill("#search", "F13.");
		await page.waitForURL(/search=F13/);
		await expectParts("path LIKE '%/f13.log'");
		await page.fill("#search", "%");
		await page.getByText("No I/O matches").waitFor();
	}));

test("selected rows light up, and hovering names the I/O", () => {
	const reads = Array.from({ length: 99 }, (_, i) => [i + 1, "reader", 5, "read", "/a", 4096, "sda", i * 4096, i / 100, i / 100 + 0.001]);
	importRows("few.db", [...reads, [100, "lone", 6, "write", "/far", 4096, "sda", 1e9, 0.5, 1]]);
	return viewing(["few.db", "--to", "1.0001"], async (page) => {
		assert.equal(await page.locator(".dim").count(), 0);
		await choose(page, "lone (6)");
		const dots = async (kind) => (await page.getAttribute(`.dots .${kind}`, "d")).match(/v/g).length;
		assert.deepEqual([await dots("lit"), await dots("dim")], [1, 99]);
		for (const graph of ["offset", "latency"]) {
			const dot = await page.locator(`.${graph} .lit`).boundingBox();
			await page.mouse.move(dot.x + dot.width / 2 - 1, dot.y + dot.height / 2);
			await page.locator("#tip", { hasText: /I\/O 100Processlone \(6\)Path\/far.*IO Time500 ms/ }).waitFor();
			await page.mouse.move(0, 0);
		}
		await page.mouse.move(...(await spot(page, "utilization", 0.755)));
		await page.locator("#tip", { hasText: /lone \(6\).*Total100\.0%/ }).waitFor();
		await header(page, "Busy Time").hover();
		await page.locator("#tip", { hasText: "Its share of the time that the disk was busy" }).waitFor();
	});
});

test("annotations and presets are saved for the command line, and the other way round", () => {
	copyFileSync("t.db", "notes.db");
	return viewing(["notes.db", "--by", "io_type", "--columns", "count"], async (page) => {
		await choose(page, "flush");
		await click(page, "Annotate…");
		await type(page, "it's slow");
		assert.equal(sql("SELECT DISTINCT io_type, annotation FROM disk_io WHERE annotation NOT NULL OR io_type = 'flush'", "notes.db"), "flush|it's slow");
		run("ioledger", "annotate", "notes.db", "seen", "--type", "read");
		await click(page, "Add column");
		await page.keyboard.type("annot");
		await page.keyboard.press("Enter");
		await settle(page);
		await open(page, "read");
		assert.ok(await row(page, "seen").isVisible());

		await click(page, "Presets");
		await click(page, "Save this view as a preset…", "menuitem");
		await type(page, "no/good");
		assert.match(await page.textContent("dialog [role=alert]"), /cannot name a preset/);
		await type(page, "mine");
		assert.equal(run("ioledger", "summary", "notes.db", "--preset", "mine"), run("bash", "-c", await page.textContent("#command")));
		await click(page, "Presets");
		await click(page, "Utilization by disk", "menuitem");
		assert.equal(run("ioledger", "summary", "notes.db", "--preset", "utilization-by-disk"), run("bash", "-c", await page.textContent("#command")));
		await expectCommandAgrees(page);
	});
});

test("the keyboard alone regroups, sorts, zooms, opens and selects", () =>
	viewing(["t.db", "--by", "disk", "--columns", "count,io_type"], async (page) => {
		const tabTo = async (selector) => {
			for (let tabs = 0; !(await page.locator(`${selector}:focus`).count()); tabs++) {
				assert.ok(tabs < 60, `${selector} cannot be reached`);
				await page.keyboard.press("Tab");
			}
		};
		await tabTo("#plots");
		await press(page, "+", "ArrowRight");
		assert.ok(parameter(page, "from") > 0.1);
		await press(page, "t", "Tab", "End", "Enter", "Enter", "Tab", "ArrowRight", "ArrowRight", "Enter");
		assert.deepEqual([parameter(page, "by"), parameter(page, "sort")], ["disk,io_type", "io_type"]);
		await press(page, "Shift+Tab", "ArrowRight", "ArrowDown", "Space");
		assert.equal(await page.textContent("[aria-selected=true] .label"), "flush");
		assert.ok(await page.locator(".dim").count());
	}));

test("a file named like a script tag runs nothing, in the viewer or the report", async () => {
	const name = `=${HOSTILE}`;
	importRows("hostile.db", [[1, name, 5, "read", `/${HOSTILE}`, 4096, HOSTILE, 0, 0, 1]]);
	run("sqlite3", "hostile.db", `INSERT INTO mark (time_ns, text) VALUES (5e8, '</text><script>window.ran=1</script>')`);
	const trace = "<img src=x onerror=ran=1>.db";
	renameSync("hostile.db", trace);
	const expectInert = async (page) => {
		assert.equal(await page.locator("body script, body img").count(), 0);
		assert.equal(await page.evaluate(() => window.ran), undefined);
		assert.ok(await page.getByText(`/${HOSTILE}`, { exact: true }).first().isVisible());
	};
	await viewing([trace], async (page) => {
		await open(page, `${name} (5)`);
		await page.mouse.move(...(await spot(page, "offset", 0.998)));
		await page.locator("#tip", { hasText: HOSTILE }).waitFor();
		await choose(page, `/${HOSTILE}`);
		await click(page, "Copy");
		assert.match(await page.evaluate(() => navigator.clipboard.readText()), /\n'=<script>/);
		await click(page, "Filter to");
		await expectCommandAgrees(page, 1);
		await click(page, "Trace health");
		await expectInert(page);
	});
	assert.throws(() => readFileSync("ran"));
	run("ioledger", "report", trace, "-o", "hostile.html");
	await onPage(`file://${resolve("hostile.html")}`, expectInert);
});

test("losses, mistakes and an empty trace are said plainly", async () => {
	copyFileSync("t.db", "lossy.db");
	run("sqlite3", "lossy.db", "REPLACE INTO info VALUES ('lost_ios', 12)");
	await viewing(["lossy.db"], async (page, { address }) => {
		assert.match(await page.textContent("#warnings"), /lost 12 I\/Os/);
		await click(page, "Filter…");
		await type(page, "size > 1");
		assert.match(await page.textContent("dialog [role=alert]"), /did you mean 'size_bytes'/);
		await page.goto(`${address}?by=proces`);
		assert.match(await page.locator("#error:visible").textContent(), /did you mean 'process'/);
		await click(page, "Start over");
		assert.ok(await page.isHidden("#error"));
		await expectCommandAgrees(page);
	});
	run("make-random-trace", "empty.db", "0", "1");
	await viewing(["empty.db"], async (page) => {
		assert.ok(await page.getByText("The trace holds no I/O.").isVisible());
		assert.ok(await page.getByText("There is no I/O to draw.").isVisible());
	});
});

test("a report opens offline, folds, and has the figures of its commands", async () => {
	run("ioledger", "report", "t.db", "--from", "warm", "-o", "t.html");
	await onPage(`file://${resolve("t.html")}`, async (page) => {
		assert.equal(await page.locator(".panel").count(), 12);
		const commands = await page.locator("body > .command").allTextContents();
		for (const [i, command] of commands.slice(0, -1).entries()) {
			const shown = await page.locator(".outline").nth(i).locator(".row").evaluateAll((rows) => rows.map((each) => [...each.children].map((cell) => cell.textContent).join(" ")));
			const printed = run("bash", "-c", command).trim().split("\n").filter((line) => !line.startsWith("---"));
			assert.deepEqual(shown, printed.map((line) => line.trim().replace(/ +/g, " ")));
		}
		const slowest = sql("SELECT coalesce(path, '[unknown]') FROM disk_io WHERE complete_time_ns >= (SELECT min(time_ns) FROM mark) ORDER BY io_time_ns DESC LIMIT 1");
		assert.equal(await page.locator(".outline").nth(4).locator(".row span").nth(4).textContent(), slowest);
		const directory = page.locator("details", { has: page.locator("> summary", { hasText: "/home/" }) }).first();
		const wasOpen = await directory.locator("> :nth-child(2)").isVisible();
		await directory.locator("> summary").click();
		assert.equal(await directory.locator("> :nth-child(2)").isVisible(), !wasOpen);
	});
});

test("the three views of stacks and the flame graph follow the rules and the zoom", () => {
	importStacks("stacks.db", 100);
	return viewing(["stacks.db"], async (page) => {
		const weights = async () => Object.fromEntries((await shownTable(page)).map((cells) => [cells[0], cells[3]]));
		await click(page, "By Name");
		await page.selectOption("[name=metric]", "count");
		await expectCommandAgrees(page);
		assert.deepEqual([(await weights())["db!wal"], (await weights())["db!compact"]], ["100", "10"]);
		await row(page, "db!main").dblclick();
		// Firefox's driver sends that as two single clicks.
		if (inFirefox) await press(page, "Enter");
		await expectCommandAgrees(page, 1);
		assert.deepEqual(Object.keys(await weights()), ["Name", "Callers", "Process db", "Focus", "db!main", "Callees", "db!wal", "db!compact", "Total"]);

		await click(page, "Call Tree");
		await page.fill("[name=group-pats]", "[just my app]");
		await page.keyboard.press("Enter");
		await settle(page);
		await open(page, "db!wal");
		await open(page, "db!compact");
		await expectCommandAgrees(page, 9);
		await row(page, "db!compact").click({ button: "right" });
		await click(page, "Only stacks without it", "menuitem");
		assert.equal((await weights()).Total, "100");
		await page.goBack();

		await click(page, "Flame Graph");
		const width = async (frame) => Number(await page.getAttribute(`[data-frame="${frame}"] rect`, "width")) + 1;
		assert.ok(Math.abs((await width("db!wal")) / (await width("db!compact")) - 10) < 0.05);
		await drag(page, await spot(page, "utilization", 0.5), await spot(page, "utilization", 0.9));
		assert.equal(await page.locator('[data-frame="db!compact"]').count(), 0);
		await page.click('[data-frame="db!wal"]');
		await settle(page);
		assert.equal(await page.locator('[data-frame="db!main"]').count(), 0);
	});
});

test("the viewer and the report show a diff", async () => {
	importStacks("old.db", 40);
	importStacks("new.db", 100);
	const change = ["/db/log", "160 KiB", "400 KiB", "240 KiB", "150.0%", "100.0%", "60"];
	await viewing(["new.db", "--baseline", "old.db"], async (page) => {
		await click(page, "Change from old.db");
		await expectCommandAgrees(page, 1);
		assert.deepEqual((await shownTable(page)).slice(1, 3), [["db", "200 KiB", "440 KiB", "240 KiB", "120.0%", "100.0%", "60"], change]);
		await click(page, "Copy");
		assert.equal(await page.evaluate(() => navigator.clipboard.readText()), run("ioledger", "diff", "old.db", "new.db", "--format", "tsv"));
		await header(page, "Change").click();
		await settle(page);
		await header(page, "Change").click();
		await expectCommandAgrees(page, 1);
		assert.deepEqual((await shownTable(page)).map(([label]) => label).slice(1), ["db", "/db/1.sst", "/db/log", "Total"]);
		await click(page, "By Name");
		await click(page, "Compare with the base");
		await expectCommandAgrees(page);
		assert.deepEqual((await shownTable(page)).find(([name]) => name === "db!wal").slice(1, 4), change.slice(1, 4));
	});
	run("ioledger", "report", "new.db", "--baseline", "old.db", "-o", "diff.html");
	await onPage(`file://${resolve("diff.html")}`, async (page) => {
		assert.deepEqual(await page.locator(".row").nth(2).locator("> *").allTextContents(), change);
		assert.match(await page.textContent('[data-frame="db!wal"] title'), /160 KiB to 400 KiB/);
	});
});

test("the table of calls pivots, opens and filters like that of disk I/O", async () => {
	run("make-random-trace", "calls.db", "3000", "20", "calls");
	await viewing(["calls.db"], async (page) => {
		await click(page, "File I/O");
		assert.match(await page.textContent("#command"), /--table file_io/);
		await expectCommandAgrees(page);
		await drag(page, await spot(page, "offset", 0.2), await spot(page, "offset", 0.6));
		await expectCommandAgrees(page);
		await click(page, "Whole trace");
		await choose(page, "cc1 (6001)");
		await click(page, "Filter to");
		const [, , total] = await shownTable(page);
		assert.equal(figure(total[1]), sql("SELECT count(*) FROM file_io WHERE pid = 6001", "calls.db"));
		await open(page, "cc1 (6001)");
		await open(page, "[sync]");
		assert.equal(await page.getByText(/^Call \d+: sync at/).count() > 0, true);
		await click(page, "Disk I/O");
		await expectCommandAgrees(page);
		assert.equal(await page.isVisible("#error"), false);
	});
});

test("waits and their stacks leave the table of disk I/O as it is, and add no tab of stacks", async () => {
	run("make-random-trace", "with-waits.db", "6000", "40", "waits");
	await viewing(["with-waits.db"], async (page) => {
		await expectCommandAgrees(page);
		const total = (await shownTable(page)).at(-1);
		assert.equal(figure(total[1]), sql("SELECT count(*) FROM disk_io"));
		assert.equal(await page.getByRole("button", { name: "Flame Graph" }).count(), 0);
	});
});

test("explain's findings head the page and the report, and lead to their table", async () => {
	const findings = JSON.parse(run("ioledger", "explain", "t.db", "--format", "json"));
	const headlines = findings.map(({ headline }) => headline);
	assert.ok(headlines.length > 1);
	await viewing(["t.db"], async (page) => {
		await page.getByText(`${headlines[0]} And ${headlines.length - 1} more.`).click();
		assert.deepEqual(await page.locator("#finding-list b").allTextContents(), headlines);
		await page.getByRole("button", { name: "Show in the table" }).first().click();
		const total = (await shownTable(page)).at(-1);
		const printed = run("bash", "-c", findings[0].command).trimEnd().split("\n").at(-1);
		assert.deepEqual(total.filter(Boolean), printed.split(/ {2,}/));
	});
	run("ioledger", "report", "t.db", "-o", "findings.html");
	await onPage(`file://${resolve("findings.html")}`, async (page) => {
		assert.deepEqual(await page.locator(".findings b").allTextContents(), headlines);
	});
});
