// Which of the table's rows are selected. src/web/choice.h says how the address lists them.
import { toast } from "./popups.js";
import { change, get, getList } from "./state.js";

/** @typedef {import("./tree.js").Item} Item */

/** @type {{items: Item[], text: string, indexes: Set<number>} | null} */
let known = null;

/** @type {(item: Item) => boolean} */
const isUnloaded = ({ row, notice }) => !row && !notice;

/**
 * The place of rows that are not loaded is selected if they are.
 * @param {Item[]} items
 * @returns {Set<number>}
 */
export function selectedIndexes(items) {
	if (known?.items === items && known.text === get("select")) return known.indexes;
	const lastIds = new Map(getList("select").map((entry) => /** @type {[string, string?]} */ (entry.split("~"))).map(([path, last]) => [path, last]));
	/** @type {Map<string, string | undefined>} */
	const openRuns = new Map();
	const indexes = new Set();
	for (const [index, item] of lastIds.size ? items.entries() : []) {
		if (lastIds.has(item.path)) openRuns.set(item.parent, lastIds.get(item.path) ?? item.row?.id);
		if (!openRuns.has(item.parent) || item.notice) continue;
		indexes.add(index);
		if (openRuns.get(item.parent) === item.row?.id) openRuns.delete(item.parent);
	}
	known = { items, text: get("select"), indexes };
	return indexes;
}

/**
 * @param {Item[]} items
 * @param {Set<number>} indexes
 * @returns {string[]}
 */
function asRuns(items, indexes) {
	/** @type {{first: Item, last: Item}[]} */
	const runs = [];
	/** @type {Map<string, {first: Item, last: Item}>} */
	const openRuns = new Map();
	for (const [index, item] of items.entries()) {
		const run = openRuns.get(item.parent);
		if (!indexes.has(index)) openRuns.delete(item.parent);
		else if (run) run.last = item;
		else if (item.row) openRuns.set(item.parent, (runs[runs.length] = { first: item, last: item }));
	}
	return runs.map(({ first, last }) => (first === last ? first.path : `${first.path}~${last.row?.id ?? ""}`));
}

/**
 * @param {string[]} entries
 * @param {number} most
 */
export function select(entries, most) {
	if (entries.length > most) toast(`That is more than ${most} separate rows, so nothing was selected. Close some groups first.`);
	else change({ select: entries.join() }, false);
}

/**
 * Rows are listed one by one where that is possible, since they then stay selected through a sort or a zoom.
 * @param {Item[]} items
 * @param {Iterable<number>} wanted
 * @param {number} most
 */
export function selectIndexes(items, wanted, most) {
	const indexes = new Set([...wanted].filter((index) => items[index] && !items[index].notice && !items[index].row?.link));
	const chosen = items.filter((_, index) => indexes.has(index));
	select(chosen.length > most || chosen.some(isUnloaded) ? asRuns(items, indexes) : [...new Set(chosen.map(({ path }) => path))], most);
}
