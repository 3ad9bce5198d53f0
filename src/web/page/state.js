// The view's state is the query of the address, and nothing else.

export const ARRANGING = ["by", "columns", "sort", "depth", "interval"];
export const FILTERS = ["process", "pid", "path", "disk", "type", "cgroup", "thread", "tid", "container", "pod", "container-path", "where"];
const TIMES = ["from", "to"];
// These mean the same for calls as for disk I/O.
const SHARED_FILTERS = ["process", "pid", "path", "disk", "cgroup", "thread", "tid", "container", "pod", "container-path"];
const ZOOMED = [...ARRANGING, ...FILTERS, "search", ...TIMES];
const PICKED = [...ZOOMED, "table", "pick_from", "pick_to"];
const ANALYSING = ["tab", "metric", "compare", "per-base", "per-test", "match", "rename", "order", "focus"];
const STACK_RULES = ["group-pats", "fold-pats", "fold-pct", "inc-pats", "exc-pats"];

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
	state = withChanges(state, changes);
	const address = `?${state}`.replaceAll("%2C", ",").replaceAll("%3A", ":");
	if (isStep && address !== location.search) history.pushState(null, "", address);
	else history.replaceState(null, "", address);
	changed();
}

/** @param {string} query of the view to begin anew with */
export function resetState(query = "") {
	state = new URLSearchParams(query);
	change({});
}

/** @type {() => boolean} */
export const showsCalls = () => get("table") === "file_io";

/**
 * @param {string} table
 * @returns {Changes} that drop what holds for only one of the two tables
 */
export function switchTable(table) {
	const own = table === get("table") ? [] : [...ARRANGING, "type", "where", "open", "select"];
	return { ...Object.fromEntries(own.map((name) => [name, null])), table };
}

/** @type {(names: string[], more: Changes) => string} */
const queryOf = (names, more) =>
	String(withChanges(new URLSearchParams(), { ...Object.fromEntries(names.map((name) => [name, getAll(name)])), ...more }));

/**
 * For the graphs, which show disk I/O whatever the table does.
 * @type {(more?: Changes) => string}
 */
export const zoomedQuery = (more = {}) => (showsCalls() ? queryOf([...SHARED_FILTERS, ...TIMES], { ...more, select: null }) : queryOf(ZOOMED, more));

/** @type {(more?: Changes) => string} */
export const pickedQuery = (more = {}) => queryOf(PICKED, more);

/** @type {(more?: Changes) => string} */
export const tableQuery = (more = {}) => queryOf(get("tab") ? [...PICKED, ...ANALYSING, ...STACK_RULES] : PICKED, more);

/** @type {(nanoseconds: number) => string} */
export const asSeconds = (nanoseconds) => (nanoseconds / 1e9).toFixed(9).replace(/\.?0+$/, "");
