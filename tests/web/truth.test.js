// The page loses nothing unasked, and says nothing that is false.
import assert from "node:assert/strict";
import { copyFileSync, writeFileSync } from "node:fs";
import { resolve } from "node:path";
import { test } from "node:test";
import { chips, choose, click, clipboard, download, expectCommandAgrees, figure, go, header, importRows, importStacks, labels, onPage, open, parameter, press, sql, type, viewing } from "./steps.js";
import { drag, run, settle, shownTable, spot } from "./support.js";

const sorts = (page) => page.$$eval("#head [data-sort]", (all) => all.map((column) => `${column.textContent} ${column.dataset.sort}`));

async function answer(page, question, verb) {
	await page.locator("dialog", { hasText: question }).getByRole("button", { name: verb, exact: true }).click();
	await page.locator("dialog").first().waitFor({ state: "detached" });
	await settle(page);
}

test("annotations are neither cleared nor replaced without a question", () => {
	copyFileSync("t.db", "notes.db");
	run("ioledger", "annotate", "notes.db", "kept", "--type", "flush");
	const notes = () => sql("SELECT annotation, count(*) FROM disk_io WHERE annotation NOT NULL GROUP BY 1", "notes.db");
	const count = sql("SELECT count(*) FROM disk_io WHERE io_type = 'flush'");
	return viewing(["notes.db", "--by", "io_type"], async (page) => {
		await choose(page, "flush");
		await click(page, "Annotate…");
		await press(page, "Enter");
		assert.equal(notes(), `kept|${count}`);
		await type(page, "other");
		await page.getByText(`Replace the annotations of ${count} I/Os?`).waitFor();
		await press(page, "Enter");
		await page.locator("dialog").first().waitFor({ state: "detached" });
		assert.equal(notes(), `kept|${count}`);
		await click(page, "Annotate…");
		await click(page, "Remove their annotations…");
		await answer(page, `Remove the annotations of ${count} I/Os?`, "Remove");
		assert.equal(notes(), "");
	});
});

test("a preset is replaced or removed only after a question", () =>
	viewing(["t.db", "--by", "disk"], async (page) => {
		const saved = () => run("ioledger", "presets", "--format", "csv").split("\n").find((line) => line.startsWith("twice,"));
		const save = async () => {
			await click(page, "Presets");
			await click(page, "Save this view as a preset…", "menuitem");
			await type(page, "twice");
		};
		await save();
		await go(page, { by: "io_type" });
		await save();
		await answer(page, "Replace the saved preset twice?", "Cancel");
		assert.match(saved(), /--by disk/);
		await save();
		await answer(page, "Replace the saved preset twice?", "Replace");
		assert.match(saved(), /--by io_type/);
		await click(page, "Presets");
		await click(page, "Remove a saved preset…", "menuitem");
		await click(page, "twice", "menuitem");
		await answer(page, "Remove the saved preset twice?", "Remove");
		assert.equal(saved(), undefined);
	}));

test("chips say in words what they keep", () =>
	viewing(["t.db", "--by", "path_tree"], async (page) => {
		await choose(page, "[journal]");
		await click(page, "Filter out");
		await choose(page, "/home/");
		await click(page, "Filter out");
		assert.deepEqual(await chips(page), ["Except where Path is unknown and Kind is journal", "Path is not beneath /home"]);
		await go(page, [["type", "read"], ["where", "(pid IN (1, 2, 3, 4)) IS NOT TRUE"], ["where", "size_bytes BETWEEN 4096 AND 8192 OR error NOT NULL"], ["where", "pid % 2"]]);
		assert.deepEqual(await chips(page), ["Only type read", "PID is not one of these 4: 1, 2, 3, …", "(Size is 4.00 KiB to 8.00 KiB) or Error is known", "pid % 2"]);
	}));

test("Shift+End selects to the end, and a filter to many rows is a command that runs", () => {
	const path = (i) => `/${"a-long-directory/".repeat(30)}${i < 428 ? "few" : "many"}`;
	importRows("many.db", Array.from({ length: 3000 }, (_, i) => [i + 1, "p", 1, "read", path(i), 4096, "sda", 0, i, i + 0.5]));
	return viewing(["many.db", "--by", "path", "--columns", "count", "--sort", "count"], async (page) => {
		const copiedIds = async () => (await clipboard(page)).trimEnd().split("\n").slice(1).map((line) => Number(line.split("\t")[1]));
		const from = (first, last) => Array.from({ length: last - first + 1 }, (_, i) => first + i);
		await open(page, path(428));
		await page.getByText("I/O 431:").click();
		await press(page, "Shift+End", "Control+c");
		assert.deepEqual(await copiedIds(), from(431, 3000));
		assert.equal(await page.locator("#rows [aria-selected=false]").count(), 0);
		await click(page, "Filter out");
		assert.equal(figure((await shownTable(page)).at(-1)[1]), "430");

		await go(page, { by: "path", columns: "count", where: "io_id <= 428" });
		await open(page, path(0));
		await page.getByText("I/O 1:").click();
		await press(page, "Shift+End");
		await click(page, "Filter to");
		assert.ok((await page.textContent("#command")).length < 3000);
		assert.match(run("bash", "-c", await page.textContent("#command")), /Total +428\n$/);

		await go(page, { by: "io_id,path,command_line", columns: "count" });
		await page.locator("#rows .label").first().click();
		await press(page, "Control+a");
		await click(page, "Filter to");
		assert.deepEqual(await chips(page), ["I/O is one of these 3,000: 1, 2, 3, …"]);
	});
});

test("a filter that no shell would take is refused, with what to do", () => {
	importRows("paths.db", Array.from({ length: 400 }, (_, i) => [i + 1, "p", 1, "read", `/${"x".repeat(250)}/${i}`, 4096, "sda", 0, i, i + 0.5]));
	return viewing(["paths.db", "--by", "path"], async (page) => {
		await page.locator("#rows .label").first().click();
		await press(page, "Control+a");
		await click(page, "Filter to");
		assert.match(await page.textContent("#toast"), /filters hold at most 64.0 KiB; select a group/);
		assert.deepEqual(await chips(page), []);
	});
});

test("a filter to thousands of directories or intervals works, and its chip leaves nothing out", () => {
	importRows("wide.db", Array.from({ length: 2400 }, (_, i) => [i + 1, "p", 1, "read", `/${i >> 1}/${i}`, 4096, "sda", 0, i, i + 0.5]));
	return viewing(["wide.db"], async (page) => {
		for (const [view, words] of [[{ by: "path_tree" }, /or 1,197 more$/], [{ by: "interval", interval: "1s" }, /^I\/O is 1 to 2400$/]]) {
			await go(page, { ...view, columns: "count" });
			await page.locator("#rows .label").first().click();
			await press(page, "Control+a");
			await click(page, "Filter to");
			assert.match((await chips(page))[0], words);
			assert.match(run("bash", "-c", await page.textContent("#command")), /Total +2,400\n$/);
		}
		await go(page, { where: "kind IS 'data' AND (pid = 5) IS NOT TRUE" });
		assert.deepEqual(await chips(page), ["Kind is data and PID is not 5"]);
	});
});

test("rows that a zoom took away are not said to be copied", () => {
	importRows("two.db", [[1, "early", 1, "read", "/a", 4096, "sda", 0, 0, 1], [2, "late", 2, "read", "/a", 4096, "sda", 0, 9, 10]]);
	return viewing(["two.db"], async (page) => {
		await choose(page, "early (1)");
		await drag(page, await spot(page, "utilization", 0.5), await spot(page, "utilization", 0.95));
		await click(page, "Copy");
		assert.match(await page.textContent("#toast"), /none of the selected rows is in the table/);
	});
});

test("the header shows the order that the rows have, and a sort outlasts a change of aggregate", () =>
	viewing(["t.db", "--by", "io_type", "--columns", "size,io_time:avg", "--sort", "-io_time:avg"], async (page) => {
		await click(page, "Change IO Time Avg");
		await click(page, "min", "menuitemradio");
		assert.deepEqual([parameter(page, "sort"), await sorts(page)], ["-io_time:min", ["IO Time Min descending"]]);
		await go(page, { by: "interval", interval: "50ms", columns: "size" });
		assert.deepEqual(await sorts(page), ["Interval ascending"]);
		await header(page, "Size").click();
		await expectCommandAgrees(page);
		assert.deepEqual(await sorts(page), ["Size descending"]);
		await go(page, { by: "interval,io_type", interval: "50ms", columns: "size" });
		assert.deepEqual(await sorts(page), ["Interval ascending", "Size descending"]);
	}));

test("a preset of single I/Os has them in the table, the command and the download", () =>
	viewing(["t.db", "--to", "10ms"], async (page) => {
		await click(page, "Presets");
		await page.getByRole("menuitem", { name: /^Disk offset/ }).click();
		assert.match((await labels(page))[1], /^I\/O \d+:/);
		const printed = run("bash", "-c", `${await page.textContent("#command")} --format csv`);
		assert.match(printed, /^disk,io_id,/);
		assert.equal(await download(page, "The table, as CSV", "t-summary.csv"), printed);
	}));

test("a column is found by its name, its unit, WPA's title or the word latency", () =>
	viewing(["t.db"], async (page) => {
		await click(page, "Add column");
		for (const [typed, title] of [["latency", "IO Time"], ["io_time", "IO Time"], ["io_time_ns", "IO Time"], ["Disk Service Time", "Service Time"], ["path name", "Path"]]) {
			await page.fill(".menu input", typed);
			assert.equal(await page.locator(".menu button:visible").first().getAttribute("aria-label"), title);
		}
	}));

test("flushes have a flame graph, and a graph that is blank says why", () => {
	const rows = Array.from({ length: 9 }, (_, i) => `db,5,${i % 3 ? "flush,0" : "write,4096"},sda,${i},${i + 0.5},db!main;db!${i % 3 ? "commit" : "log"}`);
	writeFileSync("rows.csv", ["process_name,pid,io_type,size_bytes,disk,init_time_s,complete_time_s,stack", ...rows].join("\n"));
	run("ioledger", "import", "rows.csv", "-o", "flushes.db");
	assert.match(run("ioledger", "stacks", "flushes.db", "--type", "flush", "--format", "svg"), /data-frame="db!commit"/);
	return viewing(["flushes.db"], async (page) => {
		await go(page, { tab: "flame", type: "flush" });
		assert.match(await page.textContent('[data-frame="db!commit"] title'), /6 I\/Os/);
		assert.match(await page.textContent("#command"), /--metric count/);
		await go(page, { type: "write" });
		assert.ok(await page.getByText("The trace has no disk offset for these I/Os").isVisible());
	});
});

test("a zoom that leaves the focused frame says so, and is no error", () => {
	importStacks("stacks.db", 30);
	return viewing(["stacks.db"], async (page) => {
		for (const tab of ["caller-callee", "tree", "flame"]) {
			await go(page, { tab, focus: "db!compact", from: "20" });
			assert.ok((await page.isHidden("#error")) && (await page.locator(".empty:visible", { hasText: "has the frame db!compact" }).isVisible()));
		}
		await click(page, "Show all frames");
		assert.equal(await page.locator('[data-frame="db!wal"]').count(), 1);
	});
});

test("a report keeps small groups whole, says when it does not, and heads a selection with its count", async () => {
	const rowsOf = (files) => Array.from({ length: 3000 + 10 * files }, (_, i) => (i < 3000 ? ["big", 1, "read", "/big"] : [`small${i % 10}`, 2 + (i % 10), "read", `/d${i % 20}/${i % 7}/${i}`]))
		.map((cells, i) => [i + 1, ...cells, 4096, "sda", 0, i, i + 0.5]);
	for (const [files, isWhole] of [[3, true], [400, false]]) {
		importRows("skewed.db", rowsOf(files));
		run("ioledger", "report", "skewed.db", "--by", "process,path_tree", "--from", "5", "-o", "skewed.html");
		await onPage(`file://${resolve("skewed.html")}`, async (page) => {
			const printed = run("bash", "-c", await page.locator("body > .command").first().textContent()).trim().split("\n").length - 2;
			assert.equal((await page.locator(".outline").first().locator(".row").count()) === printed, isWhole);
			assert.equal((await page.getByText("beneath the smaller groups are left out").count()) === 0, isWhole);
			assert.match(figure(await page.locator(".note").first().textContent()), new RegExp(`^${2995 + 10 * files} I/Os selected by --from 5. The whole trace has ${3000 + 10 * files} `));
		});
	}
});
