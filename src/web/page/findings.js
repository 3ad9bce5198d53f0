// What `ioledger explain` finds: the first at the head of the page, and all in a panel beside the view.
import { ask, messageOf, whileBusy } from "./api.js";
import { button, byId, make } from "./dom.js";
import { get, resetState } from "./state.js";

// The server does one thing at a time, and in a larger trace this would hold up the first zoom.
const MAX_ROWS_UNASKED = 1e6;

let isAsked = false;

/** @type {(finding: Finding, index: number) => HTMLElement} */
function makeItem({ headline, evidence, query }, index) {
	// The finding's figures leave out what was still in flight at the end of its range.
	const ended = new URLSearchParams(query).has("to") ? "1" : null;
	const show = () => resetState(query, { graphs: get("graphs"), finding: String(index + 1), ended });
	return make("li", {}, make("b", {}, headline), make("p", {}, evidence), button("Show in the table", show));
}

/** Marks the one that the view began from. */
export function showFinding() {
	for (const [index, item] of [...byId("finding-list").children].entries()) {
		const isCurrent = get("finding") === String(index + 1);
		if (isCurrent && !item.ariaCurrent) item.scrollIntoView({ block: "start" });
		item.ariaCurrent = isCurrent ? "true" : null;
	}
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
		showFinding();
	} catch (failure) {
		first.textContent = `None could be made: ${messageOf(failure)}`;
		isAsked = false;
	}
}

/** @param {boolean} isOpen */
function setOpen(isOpen) {
	byId("findings").hidden = !isOpen;
	byId("findings-toggle").ariaExpanded = String(isOpen);
}

/**
 * @param {Trace} trace
 * @param {() => Promise<unknown>} paint
 */
export async function startFindings(trace, paint) {
	const toggle = byId("findings-toggle");
	toggle.addEventListener("click", () => {
		setOpen(byId("findings").hidden);
		load();
	});
	byId("findings").addEventListener("keydown", ({ key }) => {
		if (key !== "Escape") return;
		setOpen(false);
		toggle.focus();
	});
	byId("refresh").addEventListener("click", () => {
		isAsked = false;
		if (trace.rowCount <= MAX_ROWS_UNASKED || !byId("findings").hidden) load();
	});
	setOpen(Boolean(get("finding")));
	await paint();
	if (trace.rowCount <= MAX_ROWS_UNASKED || get("finding")) await load();
}
