// What the tests of the page share: a browser, a directory with t.db, and a user's steps.
import assert from "node:assert/strict";
import { existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { after, before } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { commandTable, inFirefox, launchBrowser, run, settle, shownTable, startViewer } from "./support.js";

let browser;
before(async () => {
	process.chdir(mkdtempSync("work-"));
	browser = await launchBrowser();
	run("make-random-trace", "t.db", "6000", "40");
});
after(() => browser.close());

export const sql = (query, trace = "t.db") => run("sqlite3", "-readonly", trace, query).trim();
export const figure = (text) => text.replaceAll(",", "");
export const row = (page, label) => page.locator("#rows .row", { has: page.getByText(label, { exact: true }) }).first();
export const header = (page, title) => page.locator("#head").getByRole("button", { name: new RegExp(`^[↑↓ ]*${title}$`) });
export const parameter = (page, name) => new URL(page.url()).searchParams.get(name);

export async function click(page, name, role = "button") {
	await page.getByRole(role, { name, exact: true }).last().click();
	await settle(page);
}

export async function open(page, label) {
	await row(page, label).locator(".twist").click();
	await settle(page);
}

export async function choose(page, label, modifiers = []) {
	await row(page, label).locator(".label").click({ modifiers });
	await settle(page);
}

export async function type(page, text) {
	await page.locator("dialog input").fill(text);
	await page.keyboard.press("Enter");
	await settle(page);
}

export async function expectCommandAgrees(page, depth = 0) {
	const shown = (await shownTable(page)).slice(1);
	assert.ok(shown.length > 1);
	assert.deepEqual(shown, await commandTable(page, depth));
}

export function importRows(trace, rows) {
	const quoted = rows.map((cells) => cells.map((cell) => `"${String(cell).replaceAll('"', '""')}"`).join());
	const titles = "io_id,process_name,pid,io_type,path,size_bytes,disk,min_offset_bytes,init_time_s,complete_time_s";
	writeFileSync("rows.csv", [titles, ...quoted].join("\n"));
	run("ioledger", "import", "rows.csv", "-o", trace, "--force");
}

// Any script error, and any request to another place, fails the test.
export async function onPage(address, use, viewport = { width: 1400, height: 1400 }) {
	const context = await browser.newContext({ viewport, permissions: inFirefox ? [] : ["clipboard-read", "clipboard-write"] });
	const page = await context.newPage();
	const problems = [];
	page.on("pageerror", (error) => problems.push(error));
	page.on("console", (message) => message.text().includes("Content Security") && problems.push(message.text()));
	page.on("request", (request) => new URL(request.url()).host === new URL(address).host || problems.push(request.url()));
	try {
		await page.goto(address);
		await use(page);
	} finally {
		await context.close();
	}
	assert.deepEqual(problems, []);
}

export async function viewing(words, use, viewport) {
	const viewer = await startViewer(...words);
	try {
		await onPage(viewer.address, async (page) => {
			await settle(page);
			await use(page, viewer);
		}, viewport);
	} finally {
		await viewer.stop();
	}
}

export function importStacks(trace, walCount) {
	const rows = Array.from({ length: walCount + 10 }, (_, i) => {
		const [name, path] = i < 10 ? ["compact", "/db/1.sst"] : ["wal", "/db/log"];
		return `${i + 1},db,5,write,${path},4096,sda,${i},${i + 0.5},"db!main;db!${name};libc.so.6!write;kernel!submit_bio"`;
	});
	writeFileSync("rows.csv", ["io_id,process_name,pid,io_type,path,size_bytes,disk,init_time_s,complete_time_s,stack", ...rows].join("\n"));
	run("ioledger", "import", "rows.csv", "-o", trace, "--force");
}

export const clipboard = (page) => page.evaluate(() => navigator.clipboard.readText());
export const labels = async (page) => (await settle(page), page.locator("#rows .label").allTextContents());
export const chips = async (page) => (await settle(page), page.locator(".chip").allTextContents());

export async function press(page, ...keys) {
	for (const key of keys) {
		await page.keyboard.press(key);
		await settle(page);
	}
}

export async function go(page, query) {
	await page.goto(new URL(`?${new URLSearchParams(query)}`, page.url()).href);
	await settle(page);
}

// Firefox tells its driver nothing of a download that the page made itself, and saves it here.
export async function download(page, item, name) {
	await click(page, "Download");
	const [saved] = await Promise.all([inFirefox || page.waitForEvent("download"), click(page, item, "menuitem")]);
	if (!inFirefox) await saved.saveAs(saved.suggestedFilename());
	for (let tries = 0; tries < 300 && !(existsSync(name) && readFileSync(name).length); tries++) await sleep(100);
	const text = readFileSync(name, "utf8");
	rmSync(name);
	return text;
}
