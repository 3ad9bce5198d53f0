// The table's header. As in WPA, the columns left of the gold bar are the ones grouped by.
import { arrange, columnName, columnsOf, moveColumn, setAggregate, sortBy, specsOf } from "./arranging.js";
import { ask, whileBusy } from "./api.js";
import { button, byId, make, replaceControls } from "./dom.js";
import { askForText, explain, hideTip, showMenu } from "./popups.js";
import { change, get, pickedQuery } from "./state.js";
import { FIGURE_MEANINGS } from "./tabs.js";

/** @typedef {import("./arranging.js").Place} Place */
/** @typedef {import("./popups.js").MenuItem} MenuItem */

/** @type {Record<string, string>} */
const AGGREGATES = {
	sum: "the sum",
	avg: "the mean",
	min: "the least",
	max: "the greatest",
	p50: "the median",
	p99: "the 99th percentile",
	"p99.9": "the 99.9th percentile",
	stddev: "the standard deviation",
	share: "the sum, as a share of the total",
	rate: "the sum, for each second",
	same: "the value, if all I/Os have the same",
	count: "how many values are known",
	distinct: "how many different values",
};
const TEXT_AGGREGATES = ["same", "count", "distinct"];
const SHORTEST_DRAG = 5;
const DROP_MARKS = ["drop-before", "drop-after", "drop-within"];

/** @type {Trace} */
let trace;
/** @type {Table | null} */
let shown = null;
/** @type {{place: Place, startX: number, hasMoved: boolean} | null} */
let dragged = null;
/** @type {{heading: Heading, side: Place["side"]}[]} */
let sortable = [];

/** @type {(spec: string) => Column | undefined} */
const columnOf = (spec) => columnsOf(trace).find(({ name }) => name === columnName(spec));

/**
 * @param {Heading} heading
 * @returns {Node[]}
 */
function explanation({ spec, title, aggregate }) {
	const column = columnOf(spec);
	const use = aggregate ? `Shows ${AGGREGATES[aggregate] ?? `the ${aggregate}`}.` : "Rows are grouped by it.";
	const inWpa = column?.wpaTitle ? ` In WPA: ${column.wpaTitle}.` : "";
	return [
		make("b", {}, `${title} `),
		make("code", { class: "note" }, spec),
		make("p", {}, `${column?.meaning}.`),
		make("p", { class: "note" }, `${use}${inWpa} Click to sort; drag across the gold bar to regroup.`),
	];
}

function askForInterval() {
	const words = { title: "Interval", advice: "A length of time, such as 1s or 50ms", verb: "Group", value: get("interval") };
	askForText(words, async (interval) => {
		await whileBusy(ask("table", pickedQuery({ interval })));
		change({ interval, open: null, select: null });
	});
}

/**
 * @param {Table} table
 * @param {Heading} heading
 * @param {Place} place
 * @returns {MenuItem[]}
 */
function columnMenu(table, { spec, aggregate }, place) {
	const { side, index } = place;
	/** @type {(label: string, to: Place | null) => MenuItem} */
	const move = (label, to) => ({ label, act: () => moveColumn(trace, table, place, to) });
	const items = [];
	const isRatio = columnOf(spec)?.isRatio;
	if (side === "measures" && !isRatio) items.push(move("Group by this", { side: "levels", index: table.levels.length }));
	if (side === "levels" && !columnOf(spec)?.onlyGroups) items.push(move("Stop grouping by this", { side: "measures", index: 0 }));
	if (spec === "interval") items.push({ label: "Length…", act: askForInterval });
	if (index > 0) items.push(move("Move left", { side, index: index - 1 }));
	if (index + 1 < table[side].length) items.push(move("Move right", { side, index: index + 2 }));
	items.push(move("Remove", null));
	if (side === "levels" || isRatio) return items;
	const choices = (columnOf(spec)?.isText ? TEXT_AGGREGATES : Object.keys(AGGREGATES)).map((word) => ({
		label: word,
		note: AGGREGATES[word],
		isChecked: word === aggregate,
		act: () => setAggregate(table, index, word),
	}));
	return [...items, null, ...choices];
}

/**
 * @param {Table} table
 * @param {Heading} heading
 * @param {Place} place
 * @returns {HTMLElement}
 */
function makeColumn(table, heading, place) {
	const title = button(heading.title, () => sortBy(heading, place.side), { class: "title", "data-key": `${place.side} ${place.index}` });
	const openMenu = () => showMenu(more.getBoundingClientRect(), columnMenu(table, heading, place));
	const more = button("", openMenu, { class: "more", "data-key": `more ${place.side} ${place.index}`, "aria-haspopup": "menu", "aria-label": `Change ${heading.title}` });
	explain(title, () => explanation(heading));
	const column = make(
		"div",
		{ class: place.side === "levels" ? "column level" : "column", "data-sort": heading.sort, "data-index": place.index },
		title,
		more,
	);
	title.addEventListener("pointerdown", (event) => {
		dragged = event.button ? null : { place, startX: event.clientX, hasMoved: false };
	});
	return column;
}

/**
 * @param {PointerEvent} event
 * @returns {{place: Place, element: Element, mark: string} | null}
 */
function dropTarget({ clientX, clientY }) {
	const cell = document.elementFromPoint(clientX, clientY)?.closest("[role=columnheader]");
	if (!cell) return null;
	const side = cell === byId("head").firstElementChild ? "levels" : "measures";
	const columns = [...cell.querySelectorAll(".column")];
	const next = columns.find((column) => {
		const { left, width } = column.getBoundingClientRect();
		return clientX < left + width / 2;
	});
	const element = next ?? columns.at(-1) ?? cell;
	const index = columns.length ? Number(element.getAttribute("data-index")) + Number(!next) : 0;
	return { place: { side, index }, element, mark: next ? "drop-before" : columns.length ? "drop-after" : "drop-within" };
}

function clearDropMarks() {
	for (const element of byId("head").querySelectorAll("*")) element.classList.remove(...DROP_MARKS);
}

function showColumnChooser() {
	const table = shown;
	if (!table) return;
	const items = columnsOf(trace).map(({ name, title, meaning, wpaTitle, unitSuffix, isLatency, isText, isRatio, onlyGroups }) => {
		const specs = specsOf(table);
		const side = (isText || onlyGroups) && !specs.levels.includes(name) ? "levels" : "measures";
		const isShown = specs.measures.includes(name);
		// A second copy is of use only with another aggregate.
		specs[side].push(side === "measures" && isShown && !isRatio ? `${name}:${isText ? "distinct" : "p99"}` : name);
		const keywords = `${name}${unitSuffix} ${wpaTitle ?? ""} ${isLatency ? "latency, response time" : ""}`;
		return { label: title, note: meaning, keywords, act: () => (side === "measures" && onlyGroups ? null : arrange(table, specs)) };
	});
	showMenu(byId("add-column").getBoundingClientRect(), items);
}

/** @type {(title: string) => number} */
function widthOf(title) {
	const ruler = make("canvas").getContext("2d");
	const { fontWeight, fontSize, fontFamily } = getComputedStyle(byId("head"));
	if (!ruler) return 0;
	ruler.font = `${fontWeight} ${fontSize} ${fontFamily}`;
	return ruler.measureText(title).width;
}

/** @param {Table} table */
function sizeColumns(table) {
	hideTip();
	const widths = table.measures.map(({ spec, title, isText }) => (isText ? (columnName(spec) === "path" ? 360 : 200) : Math.max(90, Math.ceil(widthOf(`↓ ${title}`)) + 28)));
	// It stays put while the figures scroll, so it must leave them room.
	const labelWidth = `min(${Math.max(300, table.levels.reduce((sum, { title }) => sum + 34 + Math.ceil(widthOf(`↓ ${title}`)), 44))}px, 45vw)`;
	const { style } = byId("grid");
	style.setProperty("--columns", `minmax(${labelWidth}, 1fr) ${widths.map((width) => `${width}px`).join(" ")}`);
	style.setProperty("--least-width", `calc(${labelWidth} + ${widths.reduce((sum, width) => sum + width, 0)}px)`);
}

/**
 * A comparison is by the size of the change until a column is chosen.
 * @type {(heading: Heading, index: number) => Heading}
 */
function withRank(heading, index) {
	const spec = index ? heading.spec : "name";
	return { ...heading, spec, sort: get("rank") === spec ? "ascending" : get("rank") === `-${spec}` ? "descending" : null };
}

/**
 * For the tabs whose columns cannot be moved. Those of a comparison sort it.
 * @param {Trace} opened
 * @param {Table} table
 */
export function showFixedHeader(opened, table) {
	trace = opened;
	sizeColumns(table);
	const sorts = get("tab") === "diff";
	const headings = [...table.levels, ...table.measures].map((heading, index) => (sorts ? withRank(heading, index) : heading));
	sortable = sorts ? headings.map((heading) => ({ heading, side: "measures" })) : [];
	const cells = headings.map((heading, index) => {
		const { spec, title, isText, sort } = heading;
		const words = sorts ? button(title, () => sortBy(heading, "measures"), { class: "title" }) : make("span", { class: "title" }, title);
		words.dataset.key = spec;
		explain(words, () => [`${(sorts && !index ? null : FIGURE_MEANINGS[spec]) ?? title}.`]);
		return make("div", { role: "columnheader", class: isText ? "text" : null, "aria-sort": sort }, make("div", { class: "column fixed", "data-sort": sort }, words));
	});
	replaceControls(byId("head"), cells);
}

export function showSortMenu() {
	const items = sortable.map(({ heading, side }) => ({ label: heading.title, note: heading.sort, act: () => sortBy(heading, side) }));
	if (items.length && !byId("grid").hidden) showMenu(new DOMRect(byId("head").getBoundingClientRect().x + 8, byId("head").getBoundingClientRect().bottom), items);
}

/**
 * @param {Trace} opened
 * @param {Table} table
 */
export function showHeader(opened, table) {
	trace = opened;
	shown = table;
	sortable = /** @type {const} */ (["measures", "levels"]).flatMap((side) => table[side].map((heading) => ({ heading, side })));
	sizeColumns(table);
	const levels = table.levels.map((heading, index) => makeColumn(table, heading, { side: "levels", index }));
	const advice = make("span", { class: "note" }, levels.length ? "By" : "Drag a column here to group by it");
	const measures = table.measures.map((heading, index) =>
		make("div", { role: "columnheader", class: heading.isText ? "text" : null, "aria-sort": heading.sort }, makeColumn(table, heading, { side: "measures", index })),
	);
	replaceControls(byId("head"), [make("div", { role: "columnheader" }, advice, ...levels), ...measures]);
}

function endDrag() {
	dragged = null;
	byId("head").classList.remove("dragging");
	clearDropMarks();
}

export function startHeader() {
	const head = byId("head");
	addEventListener("pointermove", (event) => {
		if (!dragged || !(dragged.hasMoved ||= Math.abs(event.clientX - dragged.startX) > SHORTEST_DRAG)) return;
		// Captured, the release is no click on the title, which would sort.
		head.setPointerCapture(event.pointerId);
		head.classList.add("dragging");
		const target = dropTarget(event);
		clearDropMarks();
		target?.element.classList.add(target.mark);
	});
	addEventListener("pointerup", (event) => {
		const target = dragged?.hasMoved ? dropTarget(event) : null;
		if (shown && dragged && target) moveColumn(trace, shown, dragged.place, target.place);
		endDrag();
	});
	addEventListener("pointercancel", endDrag);
	addEventListener("keydown", ({ key }) => key === "Escape" && endDrag());
	byId("add-column").addEventListener("click", showColumnChooser);
}
