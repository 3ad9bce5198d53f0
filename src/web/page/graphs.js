// Shows the pictures that the server draws, and moves the range of time.
import { ask, updater } from "./api.js";
import { byId, clamp, make, parsePicture, swatch } from "./dom.js";
import { showMenu } from "./popups.js";
import { asSeconds, change, get, getList, pickedQuery } from "./state.js";

const FIRST_GRAPHS = ["offset", "utilization", "latency"];
const SHORTEST_RANGE_NS = 1000;
const NARROWEST = 320;
const LARGEST = 4096;
const ROOM_PER_LANE = 66;

/** @type {Trace} */
let trace;
/** @type {Graphs | null} */
let drawn = null;
let drawnQuery = "";
let followed = "";

/** @type {() => Graphs | null} */
export const drawnGraphs = () => drawn;

/** @type {(more: Changes) => string} */
export function drawingQuery(more) {
	const asked = new URLSearchParams(drawnQuery);
	return pickedQuery({ width: asked.get("width"), lanes: asked.get("lanes"), ...more });
}

/** @returns {string[]} */
function shownKinds() {
	const all = trace.graphs.map(({ name }) => name);
	if (get("graphs")) return { all, none: [] }[get("graphs")] ?? getList("graphs");
	return trace.tables.some(({ name, isEmpty }) => name === "io_wait" && !isEmpty) ? ["waits", ...FIRST_GRAPHS] : FIRST_GRAPHS;
}

/**
 * The left edge and the width of the time axis, within the sheet.
 * @returns {{left: number, width: number}}
 */
export function timeScale() {
	const area = byId("sheet").querySelector(".area");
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
	byId("lanes").replaceChildren();
	byId("axis").replaceChildren();
	showPicked();
}

/**
 * When the user turns to a finding or to some rows, their disk comes into sight.
 * @param {number} index
 */
function followDisk(index) {
	const subject = ["finding", "table", "only", "select"].map(get).join();
	if (subject === followed) return;
	followed = subject;
	const panel = byId("panels").querySelector(`[data-disk-index="${index}"]`)?.closest(".panel");
	if (!panel || !["finding", "only", "select"].some(get)) return;
	byId("plots").scrollTop = panel.getBoundingClientRect().top - byId("panels").getBoundingClientRect().top;
}

async function draw() {
	const section = byId("graphs");
	const kinds = shownKinds();
	section.classList.toggle("bare", !kinds.length);
	const room = section.clientHeight - (section.firstElementChild?.clientHeight ?? 0) - 2;
	const query = pickedQuery({
		graphs: kinds.join(),
		select: get("select"),
		width: String(clamp(byId("plots").clientWidth, NARROWEST, LARGEST)),
		height: String(clamp(room, 0, LARGEST)),
		lanes: kinds.includes("waits") ? String(clamp(Math.floor((room * (kinds.length > 1 ? 1 : 4)) / ROOM_PER_LANE), 2, 64)) : null,
	});
	if (query === drawnQuery || !kinds.length) return;
	drawnQuery = "";
	/** @type {Graphs} */
	const graphs = await ask("graphs", query);
	drawnQuery = query;
	const lanes = parsePicture(graphs.lanes);
	if (!graphs.diskConditions.length && !lanes.querySelector(".lane")) return showInstead("There is no I/O to draw.");
	drawn = graphs;
	byId("legend").replaceChildren(...graphs.legend.map(({ label, colour }) => make("span", { title: label }, ...swatch(colour), make("span", { class: "legend" }, label))));
	byId("lanes").replaceChildren(lanes);
	byId("panels").replaceChildren(parsePicture(graphs.panels));
	byId("axis").replaceChildren(parsePicture(graphs.axis));
	if (graphs.leftOutDisks) {
		const advice = `Disks with fewer I/Os, and no graphs: ${graphs.leftOutDisks}. Select one's row, or filter to it, to see it.`;
		byId("panels").append(make("p", { class: "empty" }, advice));
	}
	showPicked();
	followDisk(graphs.leadingDisk);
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
		ended: null,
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

const WHOLE_TRACE = { from: null, to: null, ended: null, pick_from: null, pick_to: null, box: null };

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

export function showGraphControls() {
	const isWhole = !get("from") && !get("to");
	for (const [id, isNeedless] of Object.entries({ "zoom-out": isWhole, "zoom-reset": isWhole && !get("box") })) {
		if (isNeedless && document.activeElement === byId(id)) byId("plots").focus();
		byId(id).toggleAttribute("disabled", isNeedless);
	}
}

function showKindMenu() {
	const kinds = shownKinds();
	const items = trace.graphs.map(({ name, title }) => {
		const next = trace.graphs.map((graph) => graph.name).filter((other) => kinds.includes(other) !== (other === name));
		return { label: title, isChecked: kinds.includes(name), isToggle: true, act: () => change({ graphs: next.join() || "none" }) };
	});
	showMenu(byId("kinds").getBoundingClientRect(), [...items, null, { label: "All", act: () => change({ graphs: "all" }) }, { label: "None", act: () => change({ graphs: "none" }) }]);
}

/** @param {Trace} opened */
export function startGraphs(opened) {
	trace = opened;
	byId("kinds").addEventListener("click", showKindMenu);
	byId("zoom-out").addEventListener("click", () => change(moveRange(3)));
	byId("zoom-reset").addEventListener("click", () => change(WHOLE_TRACE));
	byId("plots").addEventListener("keydown", (event) => {
		const move = KEYS[event.key];
		if (!move || event.ctrlKey || event.metaKey || event.altKey) return;
		event.preventDefault();
		change(move());
	});
	let timer = 0;
	new ResizeObserver(() => {
		clearTimeout(timer);
		timer = setTimeout(updateGraphs, 150);
	}).observe(byId("graphs"));
}
