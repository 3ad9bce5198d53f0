// Shows the pictures that the server draws, and moves the range of time.
import { ask, updater } from "./api.js";
import { button, byId, clamp, make, parsePicture, replaceControls } from "./dom.js";
import { asSeconds, change, get, getList, zoomedQuery } from "./state.js";

const FIRST_GRAPHS = ["offset", "utilization", "latency"];
const SHORTEST_RANGE_NS = 1000;
const NARROWEST = 320;
const LARGEST = 4096;

/** @type {Graphs | null} */
let drawn = null;
let drawnQuery = "";

/** @type {() => Graphs | null} */
export const drawnGraphs = () => drawn;

/** @type {() => string | null} */
export const drawnWidth = () => new URLSearchParams(drawnQuery).get("width");

/** @type {() => string[]} */
const shownKinds = () => (get("graphs") === "none" ? [] : get("graphs") ? getList("graphs") : FIRST_GRAPHS);

/**
 * The left edge and the width of the time axis, within the sheet.
 * @returns {{left: number, width: number}}
 */
export function timeScale() {
	const area = byId("panels").querySelector(".area");
	return { left: Number(area?.getAttribute("x")), width: Number(area?.getAttribute("width")) };
}

function showPicked() {
	const band = byId("picked");
	band.hidden = !drawn?.pickedNs;
	if (!drawn?.pickedNs) return;
	const { fromNs, toNs } = drawn;
	const { left, width } = timeScale();
	const [from = 0, to = 0] = drawn.pickedNs.map((time) => clamp((time - fromNs) / (toNs - fromNs), 0, 1) * width);
	band.style.left = `${left + from}px`;
	band.style.width = `${to - from}px`;
}

/** @param {string} message */
function showInstead(message) {
	drawn = null;
	byId("legend").replaceChildren();
	byId("panels").replaceChildren(make("p", { class: "empty" }, message));
	byId("axis").replaceChildren();
	showPicked();
}

async function draw() {
	const section = byId("graphs");
	const kinds = shownKinds();
	section.classList.toggle("bare", !kinds.length);
	const room = section.clientHeight - (section.firstElementChild?.clientHeight ?? 0) - 2;
	const query = zoomedQuery({
		graphs: kinds.join(),
		select: get("select"),
		pick_from: get("pick_from"),
		pick_to: get("pick_to"),
		width: String(clamp(byId("plots").clientWidth, NARROWEST, LARGEST)),
		height: String(clamp(room, 0, LARGEST)),
	});
	if (query === drawnQuery || !kinds.length) return;
	drawnQuery = "";
	/** @type {Graphs} */
	const graphs = await ask("graphs", query);
	drawnQuery = query;
	if (!graphs.diskConditions.length) return showInstead("There is no I/O to draw.");
	drawn = graphs;
	byId("legend").replaceChildren(parsePicture(graphs.legend));
	byId("panels").replaceChildren(parsePicture(graphs.panels));
	byId("axis").replaceChildren(parsePicture(graphs.axis));
	if (graphs.leftOutDisks) {
		const advice = `Disks with fewer I/Os, and no graphs: ${graphs.leftOutDisks}. Filter to one to see it.`;
		byId("panels").append(make("p", { class: "empty" }, advice));
	}
	showPicked();
}

export const updateGraphs = updater(draw, () => showInstead("The graphs could not be drawn."));

export function forgetGraphs() {
	drawnQuery = "";
}

/**
 * @param {number} fromNs
 * @param {number} toNs
 * @returns {Changes}
 */
export function zoomTo(fromNs, toNs) {
	const endNs = drawn?.endNs ?? toNs;
	const span = Math.round(clamp(toNs - fromNs, SHORTEST_RANGE_NS, Math.max(endNs, SHORTEST_RANGE_NS)));
	const from = Math.round(clamp((fromNs + toNs - span) / 2, 0, endNs - span));
	// So that a further step starts from here, even before this one is drawn.
	if (drawn) drawn = { ...drawn, fromNs: from, toNs: from + span };
	return {
		from: from > 0 ? asSeconds(from) : null,
		to: from + span < endNs ? asSeconds(from + span) : null,
		pick_from: null,
		pick_to: null,
	};
}

/**
 * @param {number} factor of the span
 * @param {number} pivot the place that stays put, as a share of the span
 * @param {number} shift in spans
 * @returns {Changes}
 */
export function moveRange(factor, pivot = 0.5, shift = 0) {
	if (!drawn) return {};
	const span = drawn.toNs - drawn.fromNs;
	const from = drawn.fromNs + span * (pivot * (1 - factor) + shift);
	return zoomTo(from, from + span * factor);
}

const WHOLE_TRACE = { from: null, to: null, pick_from: null, pick_to: null };

/** @type {Record<string, () => Changes>} */
const KEYS = {
	"+": () => moveRange(0.5),
	"=": () => moveRange(0.5),
	"-": () => moveRange(2),
	ArrowLeft: () => moveRange(1, 0, -0.25),
	ArrowRight: () => moveRange(1, 0, 0.25),
	0: () => WHOLE_TRACE,
	Escape: () => ({ pick_from: null, pick_to: null }),
	Enter: () => (drawn?.pickedNs ? zoomTo(...drawn.pickedNs) : {}),
};

/** @param {Trace} trace */
export function showGraphControls(trace) {
	const kinds = get("graphs") === "all" ? trace.graphs.map(({ name }) => name) : shownKinds();
	const toggles = trace.graphs.map(({ name, title }) => {
		const next = trace.graphs.map((graph) => graph.name).filter((other) => kinds.includes(other) !== (other === name));
		return button(title, () => change({ graphs: next.join() || "none" }), { "aria-pressed": kinds.includes(name), "data-key": name });
	});
	replaceControls(byId("kinds"), toggles);
	for (const id of ["zoom-out", "zoom-reset"]) byId(id).toggleAttribute("disabled", !get("from") && !get("to"));
}

function startDivider() {
	const divider = byId("divider");
	/** @param {number} percent */
	const setHeight = (percent) => {
		divider.ariaValueNow = String(Math.round(clamp(percent, 20, 80)));
		byId("graphs").style.height = `${divider.ariaValueNow}%`;
	};
	divider.addEventListener("pointerdown", (event) => divider.setPointerCapture(event.pointerId));
	divider.addEventListener("pointermove", (event) => {
		if (divider.hasPointerCapture(event.pointerId))
			setHeight((100 * (event.clientY - byId("graphs").offsetTop)) / document.body.clientHeight);
	});
	divider.addEventListener("keydown", ({ key }) => {
		if (key === "ArrowUp" || key === "ArrowDown") setHeight(Number(divider.ariaValueNow) + (key === "ArrowUp" ? -5 : 5));
	});
}

export function startGraphs() {
	byId("zoom-out").addEventListener("click", () => change(moveRange(3)));
	byId("zoom-reset").addEventListener("click", () => change(WHOLE_TRACE));
	byId("plots").addEventListener("keydown", (event) => {
		const move = KEYS[event.key];
		if (!move || event.ctrlKey || event.metaKey || event.altKey) return;
		event.preventDefault();
		change(move());
	});
	startDivider();
	let timer = 0;
	new ResizeObserver(() => {
		clearTimeout(timer);
		timer = setTimeout(updateGraphs, 150);
	}).observe(byId("graphs"));
}
