// The divider between the graphs and the table. It has a place of its own for stacks and comparisons.
import { byId, clamp } from "./dom.js";
import { prefer, preference } from "./preferences.js";
import { get } from "./state.js";

const FIRST_PERCENT = { table: 52, stacks: 30 };

const divider = byId("divider");
const use = () => (get("tab") ? "stacks" : "table");

/** @param {number} percent */
function place(percent) {
	divider.ariaValueNow = String(Math.round(clamp(percent, 15, 80)));
	byId("graphs").style.height = `${divider.ariaValueNow}%`;
}

export function showDivider() {
	place(Number(preference(`divider-${use()}`)) || FIRST_PERCENT[use()]);
}

/** @param {number} percent */
function move(percent) {
	place(percent);
	prefer(`divider-${use()}`, divider.ariaValueNow ?? "");
}

export function startDivider() {
	divider.addEventListener("pointerdown", (event) => divider.setPointerCapture(event.pointerId));
	divider.addEventListener("pointermove", (event) => {
		const { top, height } = byId("graphs").parentElement?.getBoundingClientRect() ?? new DOMRect();
		if (divider.hasPointerCapture(event.pointerId)) move((100 * (event.clientY - top)) / height);
	});
	divider.addEventListener("dblclick", () => move(FIRST_PERCENT[use()]));
	divider.addEventListener("keydown", ({ key }) => {
		if (key === "ArrowUp" || key === "ArrowDown") move(Number(divider.ariaValueNow) + (key === "ArrowUp" ? -5 : 5));
	});
}
