// The search box, and a chip for each thing that narrows the table.
import { ask, updater, whileBusy } from "./api.js";
import { button, byId, replaceControls } from "./dom.js";
import { askForText, explain } from "./popups.js";
import { change, get, getAll, leaveSingleRow, pickedQuery, tableName } from "./state.js";
import { TABLE_TITLES } from "./tabs.js";

const TYPING_PAUSE_MS = 250;
const LONGEST_TIP = 600;

/** @type {Record<string, string>} */
const EXAMPLES = {
	disk_io: "io_time_ns > 5e6 AND io_type = 'write'",
	file_io: "thread_time_ns > 5e6 AND io_type = 'fsync'",
	io_wait: "wait_time_ns > 5e7 AND relation = 'other'",
};

const search = /** @type {HTMLInputElement} */ (byId("search"));

/**
 * @param {string} label
 * @param {Changes} removal
 * @param {string} detail
 * @returns {HTMLElement}
 */
function chip(label, removal, detail = label) {
	const element = button(label, () => change(removal), { class: "chip", "data-key": label, "aria-label": `Remove: ${label}` });
	explain(element, () => [detail.length > LONGEST_TIP ? `${detail.slice(0, LONGEST_TIP)}…` : detail]);
	return element;
}

/** @type {(time: string, otherwise: string) => string} */
const timeText = (time, otherwise) => (/^[\d.]+$/.test(time) ? `${time} s` : time || otherwise);

/** @type {(label: string, from: string, to: string) => HTMLElement[]} */
function rangeChip(label, from, to) {
	const words = `${label} ${timeText(get(from), "the start")} to ${timeText(get(to), "the end")}`;
	const isInFlight = get(to) && !get("interval") && !(to === "to" && get("ended"));
	const detail = `${words}. Each row counts whole, so a sum of times can exceed the range.`;
	const element = chip(isInFlight ? `${words}, with all in flight` : words, { [from]: null, [to]: null }, detail);
	element.classList.toggle("aside", Boolean(get("only")));
	return get(from) || get(to) ? [element] : [];
}

/** @type {(filter: Filter, place: number, all: Filter[]) => HTMLElement[]} */
function filterChip({ parameter, words, onlyFor }, place, all) {
	if (parameter === "search" && !get("tab")) return [];
	const index = all.slice(0, place).filter((other) => other.parameter === parameter).length;
	const values = getAll(parameter);
	const isElsewhere = onlyFor && onlyFor !== tableName();
	const element = chip(isElsewhere ? `${TABLE_TITLES[onlyFor]}: ${words}` : words, { [parameter]: values.filter((_, other) => other !== index) }, values[index]);
	element.classList.toggle("aside", Boolean(isElsewhere || get("only")));
	return [element];
}

async function showFilters() {
	if (document.activeElement !== search) search.value = get("search");
	/** @type {Filter[]} */
	const filters = await ask("filters", pickedQuery());
	const single = { disk_io: "I/O", file_io: "call", io_wait: "wait" }[tableName()];
	replaceControls(byId("filters"), [
		...(get("only") ? [chip(`Only ${single} ${get("only")}`, leaveSingleRow(), "The other filters are set aside while this one is shown.")] : []),
		...rangeChip("Zoomed from", "from", "to"),
		...rangeChip("Selected from", "pick_from", "pick_to"),
		...filters.flatMap(filterChip),
	]);
}

export const updateFilters = updater(showFilters, () => byId("filters").replaceChildren());

export function startFilters() {
	let timer = 0;
	search.addEventListener("input", () => {
		clearTimeout(timer);
		timer = setTimeout(() => change({ ...leaveSingleRow(), search: search.value, open: null }, !get("search")), TYPING_PAUSE_MS);
	});
	addEventListener("popstate", () => search.blur(), { capture: true });
	byId("add-filter").addEventListener("click", () => {
		const advice = `An SQL condition, as for --where, such as: ${EXAMPLES[tableName()]}`;
		askForText({ title: "Filter", advice, verb: "Filter" }, async (condition) => {
			const where = [...getAll("where"), condition];
			await whileBusy(ask("table", pickedQuery({ where, only: null })));
			change({ ...leaveSingleRow(), where });
		});
	});
}
