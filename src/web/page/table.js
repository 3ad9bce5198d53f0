// The table's rows. Only those in sight are elements, and only those near it are loaded.
import { ask, updater } from "./api.js";
import { factsOf } from "./arranging.js";
import { byId, clamp, make, swatch } from "./dom.js";
import { drawFlame } from "./flame.js";
import { showFixedHeader, showHeader } from "./header.js";
import { afterContextClick } from "./popups.js";
import { copyRows, showRowMenu } from "./row_actions.js";
import { select, selectedIndexes, selectIndexes } from "./selection.js";
import { change, get, getList, goTo, tableQuery } from "./state.js";
import { focusAdvice, focusOn, showFrameMenu, showsStacks } from "./tabs.js";
import { Tree } from "./tree.js";

/** @typedef {import("./tree.js").Item} Item */

const ROW_PIXELS = 22;
const INDENT_PIXELS = 14;
const STACK_INDENT_PIXELS = 9;
const SPARE_ROWS = 8;

const grid = byId("grid");
/** @type {Trace} */
let trace;
/** @type {Table | null} */
let table = null;
/** @type {Tree | null} */
let tree = null;
/** @type {Item[]} */
let items = [];
let currentPath = "";
let anchorPath = "";
let hasFollowedLink = false;

/**
 * `open` lists the rows that the user has changed. Groups begin open where what they hold was asked for.
 * @returns {(path: string, row: Row) => boolean}
 */
function openness() {
	const listed = new Set(getList("open"));
	const opens = get("tab") ? {} : { groups: get("only") || get("ios") || get("search"), ios: get("only") || get("ios"), links: get("only") };
	return (path, row) => listed.has(path) !== (row.opens ?? Boolean(row.contains && opens[row.contains]));
}

/** @returns {[number, number]} */
function rangeInSight() {
	const first = Math.min(Math.floor(grid.scrollTop / ROW_PIXELS), items.length);
	const count = Math.ceil(grid.clientHeight / ROW_PIXELS);
	return [Math.max(first - SPARE_ROWS, 0), Math.min(first + count + SPARE_ROWS, items.length)];
}

/** @type {(texts: string[]) => HTMLElement[]} */
const figureCells = (texts) =>
	texts.map((text, i) => {
		const isText = table?.measures[i]?.isText;
		return make("div", { role: "gridcell", class: isText ? "text" : null, title: isText ? text : null }, text);
	});

/**
 * @param {Item} item
 * @param {number} index
 * @returns {HTMLElement}
 */
function makeRow({ path, depth, row, notice }, index) {
	const twist = make("span", { class: "twist" });
	twist.style.marginLeft = `${depth * (get("tab") === "tree" ? STACK_INDENT_PIXELS : INDENT_PIXELS)}px`;
	const label = make("span", { class: row?.link ? "label link" : row ? "label" : "label note", title: row?.label }, row?.label ?? notice ?? "Loading…");
	const element = make(
		"div",
		{
			id: `row-${index}`,
			class: path === currentPath ? "row current" : "row",
			role: "row",
			"data-row": index,
			"aria-rowindex": index + 2,
			"aria-level": depth + 1,
			"aria-expanded": row?.contains && items[index + 1]?.parent === path,
			"aria-selected": row && (get("tab") ? path === currentPath : selectedIndexes(items).has(index)),
		},
		...(row?.link
			? [make("div", { role: "gridcell", class: "linked", title: row.cells.join(", ") }, twist, label, ...row.cells.map((text) => make("span", {}, text)))]
			: [make("div", { role: "gridcell" }, twist, ...swatch(row?.colour), label), ...figureCells(row?.cells ?? [])]),
	);
	element.style.top = `${index * ROW_PIXELS}px`;
	return element;
}

function paint() {
	const rows = byId("rows");
	rows.style.height = items.length ? `${items.length * ROW_PIXELS}px` : "";
	grid.ariaRowCount = String(items.length + 2);
	const [first, end] = rangeInSight();
	rows.replaceChildren(...items.slice(first, end).map((item, i) => makeRow(item, first + i)));
	const current = rows.querySelector(".current");
	if (current) grid.setAttribute("aria-activedescendant", current.id);
	else grid.removeAttribute("aria-activedescendant");
	if (items.length) return;
	const { noun, isEmpty } = factsOf(trace) ?? {};
	const reason = isEmpty ? `The trace holds no ${noun}.` : `No ${noun} matches. Zoom out, or remove a filter.`;
	rows.append(make("p", { class: "empty" }, reason));
}

/** @type {() => Item | undefined} */
const absentInSight = () => items.slice(...rangeInSight()).find((item) => !item.row && !item.notice);

function repaint() {
	if (table) paint();
	if (absentInSight()) updateTable();
}

/** @param {{command?: string, notes?: string[]}} view */
function showCommand({ command = "", notes = [] }) {
	byId("command").textContent = byId("command").title = command;
	byId("notes").replaceChildren(...notes.map((note) => make("p", { class: "warning" }, note)));
}

/** @param {string | Node} advice */
function showAdvice(advice) {
	tree = table = null;
	items = [];
	byId("total").replaceChildren();
	byId("rows").style.height = "";
	byId("rows").replaceChildren(advice instanceof Node ? advice : make("p", { class: "empty" }, advice));
	if (get("tab")) byId("head").replaceChildren();
	showCommand({});
}

async function load() {
	const [query, tab] = [tableQuery(), get("tab")];
	grid.hidden = tab === "flame";
	byId("flame").hidden = !grid.hidden;
	if (grid.hidden) {
		showAdvice("");
		return showCommand(await drawFlame());
	}
	if (tab === "caller-callee" && !get("focus")) return showAdvice("Type a frame under Focus, or double-click one under By Name.");
	if (tree?.query !== query) {
		const fresh = new Tree(tab ? "outline-rows" : "rows", query);
		[table] = await Promise.all([/** @type {Promise<Table>} */ (ask(tab ? "outline" : "table", query)), fresh.loadMore("")]);
		if (table.lacksFocus) return showAdvice(focusAdvice());
		tree = fresh;
		grid.scrollTop = 0;
		(tab ? showFixedHeader : showHeader)(trace, table);
		byId("total").replaceChildren(make("div", { role: "gridcell" }, make("span", { class: "twist" }), "Total"), ...figureCells(table.cells));
		showCommand(table);
	}
	for (const loading = tree; loading.query === tableQuery(); ) {
		items = loading.flatten(openness());
		paint();
		const absent = absentInSight();
		if (!absent) return;
		await loading.loadMore(absent.parent);
	}
}

export const updateTable = updater(load, () => showAdvice("The table could not be made."));

export function forgetTable() {
	tree = null;
}

/**
 * Opening a wait or a call selects it, so that the I/Os behind it light up.
 * @param {Item} item
 */
function toggle({ path, row }) {
	const listed = getList("open");
	if (!row?.contains) return;
	const selects = row.contains === "links" && !openness()(path, row) && getList("select").length <= 1 && !get("select").includes("~");
	change({ open: (listed.includes(path) ? listed.filter((other) => other !== path) : [...listed, path]).join(), ...(selects ? { select: path } : {}) }, false);
}

/** @param {Item} item */
function activate(item) {
	if (item.row?.link) goTo(item.row.link);
	else if (showsStacks() && item.row?.name) focusOn(item.row.name);
	else toggle(item);
}

/** @type {(path: string) => number} */
const indexOf = (path) => items.findIndex((item) => item.path === path);

/**
 * @param {number} a
 * @param {number} b
 */
function selectBetween(a, b) {
	if (!get("tab")) selectIndexes(items, Array.from({ length: Math.abs(a - b) + 1 }, (_, i) => Math.min(a, b) + i), trace.mostChosenRows);
}

/**
 * @param {Item} item
 * @param {{shiftKey: boolean, adds: boolean}} how
 */
function choose({ path, row }, { shiftKey, adds }) {
	if (get("tab") || row?.link) return paint();
	if (shiftKey && indexOf(anchorPath) >= 0) return selectBetween(indexOf(anchorPath), indexOf(path));
	anchorPath = path;
	const selected = getList("select");
	if (adds && get("select").includes("~")) {
		const indexes = new Set(selectedIndexes(items));
		if (!indexes.delete(indexOf(path))) indexes.add(indexOf(path));
		return selectIndexes(items, indexes, trace.mostChosenRows);
	}
	const others = adds ? selected.filter((other) => other !== path) : [];
	select(selected.includes(path) && (adds || selected.length === 1) ? others : [...others, path], trace.mostChosenRows);
}

/** @param {number} index */
function moveTo(index) {
	index = clamp(index, 0, items.length - 1);
	currentPath = items[index]?.path ?? "";
	const room = grid.clientHeight - byId("head").offsetHeight - byId("total").offsetHeight;
	grid.scrollTop = clamp(grid.scrollTop, (index + 1) * ROW_PIXELS - room, index * ROW_PIXELS);
	repaint();
}

/**
 * @param {KeyboardEvent} event
 * @returns {boolean} whether the key meant anything
 */
function press({ key, shiftKey, ctrlKey, metaKey }) {
	const at = indexOf(currentPath);
	const item = items[at];
	const page = Math.floor(grid.clientHeight / ROW_PIXELS) - 3;
	const isOpen = item && items[at + 1]?.parent === item.path;
	const target = { ArrowDown: at + 1, ArrowUp: at - 1, PageDown: at + page, PageUp: at - page, Home: 0, End: items.length }[key];
	if (target !== undefined) {
		if (!shiftKey || indexOf(anchorPath) < 0) anchorPath = shiftKey ? currentPath : "";
		moveTo(target);
		if (shiftKey) selectBetween(Math.max(indexOf(anchorPath), 0), indexOf(currentPath));
	} else if ((ctrlKey || metaKey) && key === "a") selectBetween(0, items.length);
	else if ((ctrlKey || metaKey) && key === "c") copyRows();
	else if (key === "Escape") select([], 0);
	else if (!item?.row) return false;
	else if (key === "ArrowRight" && (isOpen || !item.row.contains)) moveTo(at + 1);
	else if (key === "ArrowLeft" && !isOpen) moveTo(item.parent ? indexOf(item.parent) : at);
	else if (key === "Enter") activate(item);
	else if (key === "ArrowRight" || key === "ArrowLeft") toggle(item);
	else if (key === " ") choose(item, { shiftKey, adds: true });
	else return false;
	return true;
}

/** @type {(event: Event) => Item | undefined} */
function itemOf({ target }) {
	const element = target instanceof Element ? target.closest("[data-row]") : null;
	const item = element ? items[Number(element.getAttribute("data-row"))] : undefined;
	return item?.row ? item : undefined;
}

/** @param {Trace} opened */
export function startTable(opened) {
	trace = opened;
	// Rows are made anew as they change, so a click would often miss its element; a press cannot.
	grid.addEventListener("mousedown", (event) => {
		const item = itemOf(event);
		if (!item) return;
		event.preventDefault();
		grid.focus({ preventScroll: true });
		currentPath = item.path;
		const isOnTwist = event.target instanceof Element && event.target.matches(".twist");
		// The first press of a double click on a link has put other rows under the pointer.
		if (event.button || (event.detail === 2 && hasFollowedLink)) return;
		hasFollowedLink = Boolean(item.row?.link) && event.target instanceof Element && event.target.matches(".link");
		if (item.row?.contains && isOnTwist) toggle(item);
		else if (event.detail === 2 || hasFollowedLink) activate(item);
		else choose(item, { shiftKey: event.shiftKey, adds: event.ctrlKey || event.metaKey });
	});
	grid.addEventListener("contextmenu", (event) => {
		const item = event.target === grid ? items[indexOf(currentPath)] : itemOf(event);
		const frame = item?.row?.name;
		if (showsStacks() && frame) afterContextClick(event, (spot) => showFrameMenu(spot, frame));
		if (!item?.row || item.row.link || get("tab")) return;
		if (!selectedIndexes(items).has(indexOf(item.path))) select([item.path], 1);
		afterContextClick(event, showRowMenu);
	});
	grid.addEventListener("keydown", (event) => {
		if (event.target === grid && !event.altKey && press(event)) event.preventDefault();
	});
	grid.addEventListener("focus", () => {
		if (grid.matches(":focus-visible") && indexOf(currentPath) < 0 && items.length) moveTo(0);
	});
	grid.addEventListener("scroll", repaint);
	new ResizeObserver(repaint).observe(grid);
	addEventListener("resize", () => grid.hidden && updateTable());
}
