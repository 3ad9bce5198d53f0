// The search box, and a chip for each thing that narrows the table.
import { ask } from "./api.js";
import { button, byId, make, replaceControls } from "./dom.js";
import { askForText } from "./popups.js";
import { change, FILTERS, get, getAll, pickedQuery } from "./state.js";

const TYPING_PAUSE_MS = 250;

const search = /** @type {HTMLInputElement} */ (byId("search"));

/** @type {(label: string, removal: Changes) => HTMLElement} */
const chip = (label, removal) => button(label, () => change(removal), { class: "chip", title: label, "aria-label": `Remove: ${label}` });

/** @type {(time: string, otherwise: string) => string} */
const timeText = (time, otherwise) => (/^[\d.]+$/.test(time) ? `${time} s` : time || otherwise);

/** @type {(label: string, from: string, to: string) => HTMLElement[]} */
const rangeChip = (label, from, to) =>
	get(from) || get(to)
		? [chip(`${label} ${timeText(get(from), "the start")} to ${timeText(get(to), "the end")}`, { [from]: null, [to]: null })]
		: [];

export function showFilters() {
	const chips = [
		...rangeChip("Zoomed from", "from", "to"),
		...rangeChip("Selected from", "pick_from", "pick_to"),
		...(get("tab") && get("search") ? [chip(`search ${get("search")}`, { search: null })] : []),
		...FILTERS.flatMap((name) =>
			getAll(name).map((value, index, all) =>
				chip(name === "where" ? value : `${name} ${value}`, { [name]: all.filter((_, other) => other !== index) }),
			),
		),
	];
	byId("filters").hidden = !chips.length;
	replaceControls(byId("filters"), [make("span", { class: "note" }, "Only"), ...chips]);
	if (document.activeElement !== search) search.value = get("search");
}

export function startFilters() {
	let timer = 0;
	search.addEventListener("input", () => {
		clearTimeout(timer);
		timer = setTimeout(() => change({ search: search.value, open: null }, !get("search")), TYPING_PAUSE_MS);
	});
	addEventListener("popstate", () => search.blur(), { capture: true });
	byId("add-filter").addEventListener("click", () => {
		const advice = "An SQL condition, as for --where, such as: io_time_ns > 5e6 AND io_type = 'write'";
		askForText({ title: "Filter", advice, verb: "Filter" }, async (condition) => {
			const where = [...getAll("where"), condition];
			await ask("table", pickedQuery({ where }));
			change({ where });
		});
	});
}
