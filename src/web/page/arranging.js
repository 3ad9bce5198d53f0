// Changes to what the table groups by, shows and sorts by.
import { change, get, getList, tableName } from "./state.js";

/** @typedef {"levels" | "measures"} Side */
/** @typedef {{side: Side, index: number}} Place */

/** @type {(spec: string) => string} */
export const columnName = (spec) => spec.split(":")[0] ?? "";

/** @type {(trace: Trace) => TableFacts | undefined} */
export const factsOf = (trace) => trace.tables.find(({ name }) => name === tableName());

/** @type {(trace: Trace) => Column[]} */
export const columnsOf = (trace) => factsOf(trace)?.columns ?? [];

/** @type {(table: Table) => Record<Side, string[]>} */
export const specsOf = (table) => ({
	levels: table.levels.map(({ spec }) => spec),
	measures: table.measures.map(({ spec }) => spec),
});

/**
 * @param {Table} table
 * @param {Record<Side, string[]>} specs
 * @param {Changes} more
 */
export function arrange(table, specs, more = {}) {
	const levels = [...new Set(specs.levels)];
	const measures = specs.measures.length ? [...new Set(specs.measures)] : ["count"];
	const before = specsOf(table);
	const isRegrouped = levels.join() !== before.levels.join();
	/** @type {(side: string[], old: string[], spec: string) => boolean} */
	const stays = (side, old, spec) => side.includes(spec) && old.includes(spec);
	const sort = getList("sort").filter((term) => {
		const spec = term.replace(/^[-+]/, "");
		return stays(levels, before.levels, spec) || (stays(measures, before.measures, spec) && !levels.includes(spec));
	});
	change({
		by: levels.join() || "none",
		columns: measures.join(),
		sort: sort.join(),
		interval: levels.includes("interval") ? get("interval") || "1s" : null,
		depth: levels.includes("path_tree") ? get("depth") : null,
		...(isRegrouped ? { open: null, select: null } : {}),
		...more,
	});
}

/**
 * Across the bar, a column loses its aggregate or gains its usual one.
 * @param {Trace} trace
 * @param {Table} table
 * @param {Place} from
 * @param {Place | null} to the column before which it goes; null removes it
 */
export function moveColumn(trace, table, from, to) {
	const specs = specsOf(table);
	const [spec = ""] = specs[from.side].splice(from.index, 1);
	const name = columnName(spec);
	const column = columnsOf(trace).find((other) => other.name === name);
	if (to && to.side !== from.side && column?.isRatio) return;
	if (to?.side === from.side) specs[to.side].splice(to.index - Number(to.index > from.index), 0, spec);
	else if (to && !column?.onlyGroups) specs[to.side].splice(to.index, 0, name);
	arrange(table, specs);
}

/**
 * The sort stays with its column.
 * @param {Table} table
 * @param {number} index among the measures
 * @param {string} aggregate
 */
export function setAggregate(table, index, aggregate) {
	const specs = specsOf(table);
	const { spec = "", sort = null } = table.measures[index] ?? {};
	specs.measures[index] = `${columnName(spec)}:${aggregate}`;
	arrange(table, specs, sort ? { sort: `${sort === "descending" ? "-" : ""}${specs.measures[index]}` } : {});
}

/**
 * @param {Heading} heading
 * @param {Side} side
 */
export function sortBy({ spec, sort, isText }, side) {
	const descends = sort ? sort === "ascending" : side === "measures" && !isText;
	change({ [get("tab") ? "rank" : "sort"]: descends ? `-${spec}` : spec });
}
