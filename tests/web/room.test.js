// The page and the report on small screens, on paper, and by keyboard.
import assert from "node:assert/strict";
import { resolve } from "node:path";
import { test } from "node:test";
import { choose, click, go, importStacks, onPage, parameter, press, viewing } from "./steps.js";
import { drag, inFirefox, run, settle, startViewer } from "./support.js";

const LAPTOP = { width: 1366, height: 657 };
const heightOf = async (page, selector) => (await page.locator(selector).boundingBox()).height;
const rowRoom = async (page) => ((await heightOf(page, "#grid")) - (await heightOf(page, "#head")) - (await heightOf(page, "#total"))) / 22;

test("a laptop has room for the graphs and eight rows, also with a filter", () => {
	run("make-random-trace", "waits.db", "3000", "40", "waits");
	return viewing(["waits.db", "--disk", "sda"], async (page) => {
		assert.ok((await rowRoom(page)) >= 8);
		assert.ok(await page.$eval("#plots", (plots) => plots.scrollHeight <= plots.clientHeight));
		assert.equal(await page.locator(".panel").count(), 4);
	}, LAPTOP);
});

test("the flame graph has half of a laptop's screen", () => {
	importStacks("stacks.db", 10);
	return viewing(["stacks.db"], async (page) => {
		await click(page, "Flame Graph");
		assert.ok((await heightOf(page, "#flame")) > LAPTOP.height / 2);
	}, LAPTOP);
});

test("the divider keeps its place, also for another run of the viewer", () =>
	viewing(["t.db"], async (page) => {
		const { y } = await page.locator("#divider").boundingBox();
		await drag(page, [600, y + 3], [600, 200]);
		const height = await heightOf(page, "#graphs");
		assert.ok(height < 180);
		const other = await startViewer("t.db");
		try {
			const second = await page.context().newPage();
			await second.setViewportSize(LAPTOP);
			await second.goto(other.address);
			await settle(second);
			assert.equal(await heightOf(second, "#graphs"), height);
		} finally {
			await other.stop();
		}
	}, LAPTOP));

test("at 480 px nothing runs off the edge, and the names stay as the figures scroll", () => {
	importStacks("narrow.db", 10);
	return viewing(["narrow.db", "--baseline", "t.db"], async (page) => {
		for (const query of [{ finding: 1, where: `path != '/${"long".repeat(40)}'` }, { tab: "diff" }, { tab: "tree" }, { by: "nonsense" }, {}]) {
			await go(page, query);
			const outside = await page.$$eval("body *:not(#grid *, svg *, button *, script)", (all) => all.filter((each) => each.getBoundingClientRect().right > 480).map((each) => each.outerHTML.slice(0, 60)));
			assert.deepEqual(outside, []);
		}
		const label = page.locator("#rows .label").first();
		const { x } = await label.boundingBox();
		await page.$eval("#grid", (grid) => grid.scrollTo(9999, 0));
		await settle(page);
		assert.equal((await label.boundingBox()).x, x);
		const [last, names] = [await page.locator("#total > :last-child").boundingBox(), await page.locator("#total > :first-child").boundingBox()];
		assert.ok(last.x > names.x + names.width && last.x + last.width <= 481);
	}, { width: 480, height: 800 });
});

test("a report's names can be read in a narrow window and on paper", async () => {
	run("ioledger", "report", "t.db", "-o", "t.html");
	const narrowest = (page) => page.$$eval(".outline > * > :first-child", (all) =>
		Math.min(...all.map((cell) => cell.getBoundingClientRect().width / parseFloat(getComputedStyle(cell).fontSize))));
	await onPage(`file://${resolve("t.html")}`, async (page) => {
		const fits = () => page.$$eval(".outline", (all) => all.every((table) => table.scrollWidth <= table.clientWidth));
		assert.ok((await narrowest(page)) >= 13 && (await fits()));
		// Firefox cannot be told to act as a printer.
		if (inFirefox) return;
		await page.emulateMedia({ media: "print" });
		await page.setViewportSize({ width: 680, height: 900 });
		assert.ok((await narrowest(page)) >= 13 && (await fits()));
	}, { width: 960, height: 900 });
});

test("a sort is a few keys away, and the keyboard keeps a place", () =>
	viewing(["t.db", "--by", "io_type", "--columns", "count,size"], async (page) => {
		const focused = () => page.evaluate(() => document.activeElement.id || document.activeElement.textContent);
		await press(page, "Tab", "Enter", "Tab", "ArrowRight", "ArrowRight");
		await page.locator("#tip", { hasText: "Count" }).waitFor();
		await press(page, "Escape");
		assert.ok(await page.isHidden("#tip"));
		await press(page, "Enter");
		assert.deepEqual([parameter(page, "sort"), await focused()], ["-count", "Count"]);
		await press(page, "s", "ArrowDown", "Enter");
		assert.equal(parameter(page, "sort"), "-size");

		await choose(page, "read");
		await page.getByRole("button", { name: "Filter to" }).focus();
		await press(page, "Enter");
		assert.equal(await focused(), "grid");
		await page.locator(".chip").focus();
		await press(page, "Enter");
		assert.equal(await focused(), "grid");
	}));
