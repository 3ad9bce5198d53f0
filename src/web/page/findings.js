// What `ioledger explain` finds, at the head of the page.
import { ask, messageOf, whileBusy } from "./api.js";
import { button, byId, make } from "./dom.js";
import { resetState } from "./state.js";

// The server does one thing at a time, and in a larger trace this would hold up the first zoom.
const MAX_ROWS_UNASKED = 1e6;

const box = /** @type {HTMLDetailsElement} */ (byId("findings"));
let isAsked = false;

/** @type {(finding: Finding) => HTMLElement} */
function makeItem({ headline, evidence, query, command }) {
	const item = make("li", {}, make("b", {}, headline), make("p", {}, evidence));
	if (query === undefined) {
		item.append(make("code", {}, `$ ${command}`));
		return item;
	}
	const show = () => {
		box.open = false;
		resetState(query);
	};
	item.append(button("Show in the table", show));
	return item;
}

async function load() {
	if (isAsked) return;
	isAsked = true;
	const first = byId("first-finding");
	first.textContent = "Looking…";
	try {
		/** @type {Finding[]} */
		const findings = await whileBusy(ask("findings"));
		const more = findings.length > 1 ? ` And ${findings.length - 1} more.` : "";
		first.textContent = `${findings[0]?.headline ?? "Nothing stands out."}${more}`;
		byId("finding-list").replaceChildren(...findings.map(makeItem));
	} catch (failure) {
		first.textContent = `None could be made: ${messageOf(failure)}`;
		isAsked = false;
	}
}

/**
 * @param {Trace} trace
 * @param {Promise<unknown>} firstPaint
 */
export async function startFindings(trace, firstPaint) {
	box.addEventListener("toggle", () => box.open && load());
	box.addEventListener("keydown", ({ key }) => key === "Escape" && box.removeAttribute("open"));
	addEventListener("pointerdown", (event) => event.composedPath().includes(box) || box.removeAttribute("open"));
	if (trace.rowCount > MAX_ROWS_UNASKED) return;
	await firstPaint;
	await load();
}
