// The pointer over the graphs: hovering, dragging and the wheel.
import { ask, latestOnly, whileBusy } from "./api.js";
import { button, byId, clamp, definitions, make, replaceControls } from "./dom.js";
import { drawingQuery, drawnGraphs, moveRange, timeScale, zoomTo } from "./graphs.js";
import { explain, hideTip, showTip } from "./popups.js";
import { asSeconds, change, get, getAll, goTo } from "./state.js";

const REACH_PIXELS = 5;
const SHORTEST_DRAG = 4;
const HOVER_DELAY_MS = 40;
const WHEEL_PAUSE_MS = 600;

const TOOLS = {
	Zoom: "Show only that time. Ctrl and the wheel zoom too.",
	Select: "Narrow the table to that time, and leave the graphs as they are. Shift and a drag do so too.",
	Box: "Zoom, and on Disk Offset or Latency keep only the I/Os inside the box.",
};

let tool = "Zoom";
/** @type {{start: PointerEvent, area: SVGElement, tool: string} | null} */
let drag = null;
/** @type {PointerEvent | null} */
let hovering = null;

/** @type {(event: Event) => SVGElement | null} */
const areaOf = ({ target }) => (target instanceof SVGElement && target.matches(".area") ? target : null);

/** @type {(clientX: number) => number} */
function shareAt(clientX) {
	const { left, width } = timeScale();
	return clamp((clientX - byId("sheet").getBoundingClientRect().left - left) / width, 0, 1);
}

/**
 * Rounded to a tenth of a pixel or so, since the time ends up in an address and a command.
 * @type {(clientX: number) => number}
 */
function timeAt(clientX) {
	const { fromNs, toNs } = drawnGraphs() ?? { fromNs: 0, toNs: 1 };
	const step = 10 ** Math.max(Math.floor(Math.log10((toNs - fromNs) / timeScale().width / 2)), 0);
	const share = shareAt(clientX);
	if (share === 0 || share === 1) return share ? toNs : fromNs;
	return Math.round((fromNs + share * (toNs - fromNs)) / step) * step;
}

/** @type {(area: SVGElement, clientY: number) => number} */
function valueAt(area, clientY) {
	const { bottom, height } = area.getBoundingClientRect();
	const share = (bottom - clientY) / height;
	const [low, high] = [Number(area.dataset.low), Number(area.dataset.high)];
	if (area.dataset.graph === "waits") return Math.floor(low * (1 - share));
	return Math.round(area.dataset.graph === "latency" && low ? low * (high / low) ** share : low + share * (high - low));
}

/** @type {(area: SVGElement) => string | undefined} */
const boxedColumn = (area) => ({ offset: "min_offset_bytes", latency: "io_time_ns" })[area.dataset.graph ?? ""];

/**
 * @param {SVGElement} area
 * @param {PointerEvent} event
 * @returns {Promise<Section[]>}
 */
async function sectionsAt(area, { clientX, clientY }) {
	const reach = area.dataset.graph === "waits" ? 0 : REACH_PIXELS;
	const query = drawingQuery({
		graph: area.dataset.graph ?? null,
		disk_index: area.dataset.diskIndex ?? null,
		from_ns: String(timeAt(clientX - REACH_PIXELS)),
		to_ns: String(timeAt(clientX + REACH_PIXELS)),
		low: String(valueAt(area, clientY + reach)),
		high: String(valueAt(area, clientY - reach)),
	});
	return (await ask("hover", query).catch(() => null)) ?? [];
}

/**
 * A click ends a selection of time, or else goes to the I/O or the wait that the tip names.
 * @param {SVGElement} area
 * @param {PointerEvent} event
 */
async function click(area, event) {
	if (get("pick_from")) return change({ pick_from: null, pick_to: null });
	const { table, id } = (await sectionsAt(area, event)).at(-1) ?? {};
	if (table && id) goTo({ table, id });
}

const describeSpot = latestOnly(async () => {
	await new Promise((resume) => setTimeout(resume, HOVER_DELAY_MS));
	const event = hovering;
	const area = event && areaOf(event);
	if (!event || !area?.isConnected || document.body.ariaBusy === "true") return hideTip();
	const sections = await sectionsAt(area, event);
	if (!hovering) return;
	const content = sections.flatMap(({ title, lines }) => [make("b", {}, title), definitions(lines)]);
	if (sections.at(-1)?.id) content.push(make("p", { class: "note" }, "Click to open it in the table."));
	showTip(new DOMRect(hovering.clientX, hovering.clientY - 14, 0, 28), content);
});

/** @param {PointerEvent | null} event */
function hover(event) {
	hovering = event && areaOf(event) ? event : null;
	const cursor = byId("cursor");
	cursor.hidden = !hovering;
	if (!hovering) return hideTip();
	cursor.style.left = `${hovering.clientX - byId("sheet").getBoundingClientRect().left}px`;
	describeSpot();
}

/** @param {PointerEvent} event */
function showBand(event) {
	if (!drag) return;
	const band = byId("band");
	const { left, width } = timeScale();
	const [a, b] = [shareAt(drag.start.clientX), shareAt(event.clientX)];
	const isBox = drag.tool === "Box";
	band.hidden = false;
	band.classList.toggle("box", isBox);
	band.style.left = `${left + Math.min(a, b) * width}px`;
	band.style.width = `${Math.abs(a - b) * width}px`;
	band.style.top = isBox ? `${Math.min(drag.start.clientY, event.clientY) - byId("sheet").getBoundingClientRect().top}px` : "";
	band.style.height = isBox ? `${Math.abs(drag.start.clientY - event.clientY)}px` : "";
}

function cancelDrag() {
	drag = null;
	byId("band").hidden = true;
}

/** @param {PointerEvent} end */
function finishDrag(end) {
	if (!drag) return;
	const { start, area, tool: used } = drag;
	cancelDrag();
	if (Math.abs(end.clientX - start.clientX) < SHORTEST_DRAG) return whileBusy(click(area, start));
	const from = timeAt(Math.min(start.clientX, end.clientX));
	const to = timeAt(Math.max(start.clientX, end.clientX));
	if (used === "Select") return change({ pick_from: asSeconds(from), pick_to: asSeconds(to) });
	if (used === "Zoom") return change(zoomTo(from, to));
	const low = Math.max(valueAt(area, Math.max(start.clientY, end.clientY)), 0);
	const high = valueAt(area, Math.min(start.clientY, end.clientY));
	const disks = drawnGraphs()?.diskConditions ?? [];
	const disk = disks.length > 1 ? `${disks[Number(area.dataset.diskIndex)]} AND ` : "";
	change({ ...zoomTo(from, to), box: [...getAll("box"), `${disk}${boxedColumn(area)} BETWEEN ${low} AND ${high}`] });
}

function showTools() {
	const buttons = Object.entries(TOOLS).map(([name, meaning]) => {
		const choose = () => {
			tool = name;
			showTools();
		};
		const element = button(name, choose, { "aria-pressed": name === tool, "data-key": name });
		explain(element, () => [meaning]);
		return element;
	});
	replaceControls(byId("tools"), buttons);
}

export function startPointer() {
	const sheet = byId("sheet");
	showTools();
	sheet.addEventListener("pointerdown", (event) => {
		const area = areaOf(event);
		if (!area || event.button) return;
		drag = { start: event, area, tool: event.shiftKey ? "Select" : tool === "Box" && !boxedColumn(area) ? "Zoom" : tool };
		sheet.setPointerCapture(event.pointerId);
		hover(null);
	});
	sheet.addEventListener("pointermove", (event) => (drag ? showBand(event) : hover(event)));
	sheet.addEventListener("pointerup", finishDrag);
	sheet.addEventListener("pointercancel", cancelDrag);
	sheet.addEventListener("pointerleave", () => hover(null));
	addEventListener("keydown", ({ key }) => {
		if (key !== "Escape") return;
		cancelDrag();
		hover(null);
	});
	let lastTurn = -Infinity;
	sheet.addEventListener("wheel", (event) => {
		if (!event.ctrlKey && !event.metaKey) return;
		event.preventDefault();
		hover(null);
		change(moveRange(2 ** clamp(event.deltaY / 200, -1, 1), shareAt(event.clientX)), event.timeStamp - lastTurn > WHEEL_PAUSE_MS);
		lastTurn = event.timeStamp;
	}, { passive: false });
}
