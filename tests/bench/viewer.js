// Usage: node viewer.js TRACE [first]
// Prints the seconds until each step of a visit is on the screen, from the viewer's start.
import { launchBrowser, settle, spot, startViewer } from "../web/support.js";

const browser = await launchBrowser();
const page = await browser.newPage({ viewport: { width: 1400, height: 900 } });
page.setDefaultTimeout(300000);
const paint = () => new Promise((done) => requestAnimationFrame(() => setTimeout(done)));

const began = performance.now();
const viewer = await startViewer(process.argv[2]);
await page.goto(`${viewer.address}?graphs=all`);
await settle(page);
await page.evaluate(paint);
console.log("first", (performance.now() - began) / 1000);

// From the event that asks for a step, by the page's own clock, which leaves out the driver's delays.
async function time(name, event, act) {
	await page.evaluate((type) => {
		window.step = new Promise((done) => {
			const watch = ({ timeStamp }) =>
				new MutationObserver((_, observer) => {
					if (document.body.ariaBusy === "true") return;
					observer.disconnect();
					requestAnimationFrame(() => setTimeout(() => done(performance.now() - timeStamp)));
				}).observe(document.body, { attributeFilter: ["aria-busy"] });
			addEventListener(type, watch, { once: true, capture: true });
		});
	}, event);
	await act();
	console.log(name, (await page.evaluate(() => window.step)) / 1000);
	if (await page.isVisible("#error")) throw new Error(await page.textContent("#error"));
}

const go = (query) =>
	page.evaluate((address) => {
		history.pushState(null, "", address);
		dispatchEvent(new PopStateEvent("popstate"));
	}, `?graphs=all&${query}`);

async function zoom(name, from, to) {
	await go("");
	await settle(page);
	await page.mouse.move(...(await spot(page, "offset", from)));
	await page.mouse.down();
	await page.mouse.move(...(await spot(page, "offset", to)));
	await time(name, "pointerup", () => page.mouse.up());
}

if (process.argv[3] !== "first") {
	await zoom("wide", 0.05, 0.95);
	await zoom("narrow", 0.5, 0.51);
	await time("type", "popstate", () => go("by=io_type"));
	await time("size", "popstate", () => go("by=size"));
	await time("depth", "popstate", () => go("by=qd_init,io_type"));
}
await viewer.stop();
await browser.close();
