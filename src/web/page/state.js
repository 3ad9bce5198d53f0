// The view's state is the query of the address, and nothing else.

export const ARRANGING = ["by", "columns", "sort", "depth", "interval", "ios"];
const FILTERS = ["process", "pid", "path", "disk", "type", "cgroup", "thread", "tid", "container", "pod", "container-path", "reason", "culprit", "where", "search"];
const OUTLINING = ["open", "select"];
// Each table has its own. Those of a table that is not shown wait under its name, as in "file_io.by".
const OF_A_TABLE = [...ARRANGING, ...FILTERS, ...OUTLINING];
const ANALYSING = ["tab", "metric", "compare", "per-base", "per-test", "match", "rename", "rank", "order", "focus"];
const STACK_RULES = ["group-pats", "fold-pats", "fold-pct", "inc-pats", "exc-pats"];
const NOT_OF_FIGURES = [...OUTLINING, "graphs", "finding"];

let state = new URLSearchParams(location.search);
let changed = () => {};

/** @param {() => void} listener */
export function watchState(listener) {
	changed = listener;
	addEventListener("popstate", () => {
		state = new URLSearchParams(location.search);
		listener();
	});
}

/** @type {(name: string) => string} */
export const get = (name) => state.get(name) ?? "";

/** @type {(name: string) => string[]} */
export const getAll = (name) => state.getAll(name);

/** @type {(name: string) => string[]} */
export const getList = (name) => get(name).split(",").filter(Boolean);

/**
 * @param {URLSearchParams} base
 * @param {Changes} changes
 * @returns {URLSearchParams}
 */
function withChanges(base, changes) {
	const result = new URLSearchParams(base);
	for (const [name, values] of Object.entries(changes)) {
		result.delete(name);
		for (const value of [values ?? []].flat().filter(Boolean)) result.append(name, value);
	}
	return result;
}

/**
 * A step is one that the browser's Back undoes. Opening or selecting a row is none.
 * @param {Changes} changes
 * @param {boolean} isStep
 */
export function change(changes, isStep = true) {
	const before = pickedQuery();
	state = withChanges(state, changes);
	// A run of rows is named by its ends, and would be other rows in another table.
	if (get("select").includes("~") && pickedQuery() !== before && !("select" in changes)) state.delete("select");
	const address = `?${state}`.replaceAll("%2C", ",").replaceAll("%3A", ":");
	if (isStep && address !== location.search) history.pushState(null, "", address);
	else history.replaceState(null, "", address);
	changed();
}

/**
 * @param {string} query of the view to begin anew with
 * @param {Changes} changes
 */
export function resetState(query = "", changes = {}) {
	state = new URLSearchParams(query);
	change(changes);
}

/** @type {() => string} */
export const tableName = () => get("table") || "disk_io";

/**
 * While a single row is shown, its table's open and selected rows wait under the table's name.
 * @returns {Changes}
 */
export function leaveSingleRow() {
	/** @type {Changes} */
	const changes = { only: null };
	for (const name of get("only") ? OUTLINING : []) {
		changes[name] = getAll(`${tableName()}.${name}`);
		changes[`${tableName()}.${name}`] = null;
	}
	return changes;
}

/**
 * @param {string} table
 * @returns {Changes}
 */
export function switchTable(table) {
	/** @type {Changes} */
	const changes = { ...leaveSingleRow(), table: table === "disk_io" ? null : table };
	const left = withChanges(state, changes);
	for (const name of table === tableName() ? [] : OF_A_TABLE) {
		changes[`${tableName()}.${name}`] = left.getAll(name);
		changes[name] = getAll(`${table}.${name}`);
		changes[`${table}.${name}`] = null;
	}
	return changes;
}

/**
 * Shows one I/O, call or wait, opened to what it is linked with.
 * @param {Link} link
 */
export function goTo({ table, id }) {
	const changes = switchTable(table);
	const switched = withChanges(state, changes);
	for (const name of OUTLINING) {
		changes[`${table}.${name}`] = switched.getAll(name);
		changes[name] = null;
	}
	change({ ...changes, tab: null, only: String(id) });
}

/** @type {(leftOut: string[], more: Changes) => string} */
function queryWithout(leftOut, more) {
	const query = withChanges(new URLSearchParams([...state].filter(([name]) => !leftOut.includes(name.replace(/^.*\./, "")))), more);
	query.sort();
	return String(query);
}

/** @type {(more?: Changes) => string} */
export const pickedQuery = (more = {}) => queryWithout([...NOT_OF_FIGURES, ...ANALYSING, ...STACK_RULES], more);

/** @type {(more?: Changes) => string} */
export const tableQuery = (more = {}) => (get("tab") ? queryWithout(NOT_OF_FIGURES, more) : pickedQuery(more));

/** @type {(nanoseconds: number) => string} */
export const asSeconds = (nanoseconds) => (nanoseconds / 1e9).toFixed(9).replace(/\.?0+$/, "");
