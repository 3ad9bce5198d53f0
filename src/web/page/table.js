// The table's rows. Only those in sight are elements, and only those near it are loaded.
import { ask, updater } from "./api.js";
import { byId, clamp, make, swatch } from "./dom.js";
import { drawFlame } from "./flame.js";
import { showFixedHeader, showHeader } from "./header.js";
import { afterContextClick, toast } from "./popups.js";
import { copyRows, showRowMenu } from "./row_actions.js";
import { change, get, getList, showsCalls, tableQuery } from "./state.js";
import { focusOn, showFrameMenu, showsStacks } from "./tabs.js";
import { Tree } from "./tree.js";

/** @typedef {import("./tree.js").Item} Item */

const ROW_PIXELS = 26;
const INDENT_PIXELS = 18;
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

/**
 * `open` lists the rows that the user has changed. A search opens every group, to show what it found.
 * @returns {(path: string, row: Row) => boolean}
 */
function openness() {
	const listed = new Set(getList("open"));
	const isSearch = Boolean(get("search")) && !get("tab");
	return (path, row) => listed.has(path) !== (row.opens ?? (isSearch && row.contains === "groups"));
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
	const label = make("span", { class: row ? "label" : "label note", title: row?.label }, row?.label ?? notice ?? "Loading…");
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
			"aria-selected": row && (get("tab") ? path === currentPath : getList("select").includes(path)),
		},
		make("div", { role: "gridcell" }, twist, ...swatch(row?.colour), label),
		...figureCells(row?.cells ?? []),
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
	const reason = trace.ioCount === "0" && !showsCalls() ? "The trace holds no I/O." : `No ${showsCalls() ? "call" : "I/O"} matches. Zoom out, or remove a filter.`;
	rows.append(make("p", { class: "empty" }, reason));
}

/** @type {() => Item | undefined} */
const absentInSight = () => items.slice(...rangeInSight()).find((item) => !item.row && !item.notice);

function repaint() {
	if (table) paint();
	if (absentInSight()) updateTable();
}

/** @param {{command: string, notes: string[]}} view */
function showCommand({ command, notes }) {
	byId("command").textContent = command;
	byId("notes").replaceChildren(...notes.map((note) => make("p", { class: "warning" }, note)));
}

/** @param {string} advice */
function showAdvice(advice) {
	tree = table = null;
	items = [];
	byId("total").replaceChildren();
	byId("rows").style.height = "";
	byId("rows").replaceChildren(make("p", { class: "empty" }, advice));
	if (get("tab")) byId("head").replaceChildren();
	showCommand({ command: "", notes: [] });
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

/** @param {Item} item */
function toggle({ path, row }) {
	const listed = getList("open");
	if (row?.contains) change({ open: (listed.includes(path) ? listed.filter((other) => other !== path) : [...listed, path]).join() }, false);
}

/** @param {Item} item */
function activate(item) {
	if (showsStacks() && item.row?.name) focusOn(item.row.name);
	else toggle(item);
}

/** @param {string[]} paths */
function select(paths) {
	if (get("tab")) return paint();
	const unique = [...new Set(paths)];
	if (unique.length > trace.mostChosenRows) toast(`At most ${trace.mostChosenRows} rows can be selected. With none, Copy takes the whole table.`);
	change({ select: unique.slice(0, trace.mostChosenRows).join() }, false);
}

/** @type {(path: string) => number} */
const indexOf = (path) => items.findIndex((item) => item.path === path);

/** @type {(a: number, b: number) => string[]} */
const pathsBetween = (a, b) => items.slice(Math.min(a, b), Math.max(a, b) + 1).filter((item) => item.row).map((item) => item.path);

/**
 * @param {Item} item
 * @param {{shiftKey: boolean, adds: boolean}} how
 */
function choose({ path }, { shiftKey, adds }) {
	const selected = getList("select");
	if (shiftKey && indexOf(anchorPath) >= 0) return select(pathsBetween(indexOf(anchorPath), indexOf(path)));
	anchorPath = path;
	const others = adds ? selected.filter((other) => other !== path) : [];
	select(selected.includes(path) && (adds || selected.length === 1) ? others : [...others, path]);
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
		if (shiftKey) select(pathsBetween(Math.max(indexOf(anchorPath), 0), indexOf(currentPath)));
	} else if ((ctrlKey || metaKey) && key === "a") select(pathsBetween(0, items.length));
	else if ((ctrlKey || metaKey) && key === "c") copyRows();
	else if (key === "Escape") select([]);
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
		if (event.button) return;
		if (item.row?.contains && isOnTwist) toggle(item);
		else if (event.detail === 2) activate(item);
		else choose(item, { shiftKey: event.shiftKey, adds: event.ctrlKey || event.metaKey });
	});
	grid.addEventListener("contextmenu", (event) => {
		const item = event.target === grid ? items[indexOf(currentPath)] : itemOf(event);
		const frame = item?.row?.name;
		if (showsStacks() && frame) afterContextClick(event, (spot) => showFrameMenu(spot, frame));
		if (!item?.row || get("tab")) return;
		if (!getList("select").includes(item.path)) select([item.path]);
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
