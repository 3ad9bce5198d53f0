// The view's state is the query of the address, and nothing else.

export const ARRANGING = ["by", "columns", "sort", "depth", "interval"];
export const FILTERS = ["process", "pid", "path", "disk", "type", "cgroup", "where"];
const ZOOMED = [...ARRANGING, ...FILTERS, "search", "from", "to"];
const PICKED = [...ZOOMED, "pick_from", "pick_to"];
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

export function resetState() {
	change(Object.fromEntries([...state.keys()].map((name) => [name, null])));
}

/** @type {(names: string[], more: Changes) => string} */
const queryOf = (names, more) =>
	String(withChanges(new URLSearchParams(), { ...Object.fromEntries(names.map((name) => [name, getAll(name)])), ...more }));

/** @type {(more?: Changes) => string} */
export const zoomedQuery = (more = {}) => queryOf(ZOOMED, more);

/** @type {(more?: Changes) => string} */
export const pickedQuery = (more = {}) => queryOf(PICKED, more);

/** @type {(more?: Changes) => string} */
export const tableQuery = (more = {}) => queryOf(get("tab") ? [...PICKED, ...ANALYSING, ...STACK_RULES] : PICKED, more);

/** @type {(nanoseconds: number) => string} */
export const asSeconds = (nanoseconds) => (nanoseconds / 1e9).toFixed(9).replace(/\.?0+$/, "");
