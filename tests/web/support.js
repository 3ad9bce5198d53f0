// Starts viewers and a browser for the tests, and reads the page as a user would.
import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { chromium, firefox } from "playwright-core";

export function run(program, ...words) {
	return execFileSync(program, words, { encoding: "utf8", stdio: "pipe", maxBuffer: 1 << 28 });
}

export const inFirefox = process.env.BROWSER === "firefox";

export function launchBrowser() {
	if (inFirefox)
		return firefox.launch({
			channel: "moz-firefox",
			executablePath: process.env.FIREFOX ?? run("sh", "-c", "command -v firefox-esr").trim(),
			firefoxUserPrefs: { "dom.events.testing.asyncClipboard": true },
			downloadsPath: process.cwd(),
		});
	return chromium.launch({
		executablePath: process.env.CHROMIUM ?? run("sh", "-c", "command -v chromium").trim(),
		args: ["--disable-gpu", "--disable-quic"],
	});
}

// A viewer that does not end cleanly has crashed or leaked.
export async function startViewer(...words) {
	const child = spawn("ioledger", ["view", "--no-browser", ...words], { stdio: ["ignore", "pipe", "pipe"] });
	let said = "";
	child.stderr.on("data", (text) => (said += text));
	const ended = once(child, "close");
	const [address] = await Promise.race([once(createInterface(child.stdout), "line"), ended.then(() => assert.fail(said))]);
	const stop = async () => {
		child.kill();
		assert.deepEqual(await ended, [0, null], said);
	};
	return { address, stop };
}

// Scrolling and resizing are told to the page only with the next frame.
export async function settle(page) {
	await page.waitForSelector("body[aria-busy=false]");
	await page.evaluate(() => new Promise((resolve) => requestAnimationFrame(resolve)));
	await page.waitForSelector("body[aria-busy=false]");
}

// The header, each row in sight, and the total, as their cells' text.
export async function shownTable(page) {
	await settle(page);
	return page.$$eval("#grid [role=row]", (rows) =>
		rows.map((row) => [...row.children].map((cell) => cell.textContent)),
	);
}

// The rows of the page's own command, down to some depth, as the command line prints them.
export async function commandTable(page, deepest = 0) {
	await settle(page);
	const lines = run("bash", "-c", await page.textContent("#command")).trimEnd().split("\n");
	const columns = [...lines[1].matchAll(/-+/g)].map((rule) => [rule.index, rule.index + rule[0].length]);
	return lines
		.slice(2)
		.filter((line) => !line.startsWith("---") && line.search(/\S/) <= 2 * deepest)
		.map((line) => columns.map((bounds) => [...line].slice(...bounds).join("").trim()));
}

// A point of a graph, by its shares of the width and the height.
export async function spot(page, graph, x, y = 0.5) {
	const box = await page.locator(`.area[data-graph=${graph}]`).first().boundingBox();
	return [box.x + x * box.width, box.y + y * box.height];
}

export async function drag(page, from, to) {
	await page.mouse.move(...from);
	await page.mouse.down();
	await page.mouse.move(...to);
	await page.mouse.up();
	await settle(page);
}
