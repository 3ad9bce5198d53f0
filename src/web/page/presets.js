// The menu of presets, which the command line shares.
import { ask, whileBusy } from "./api.js";
import { byId } from "./dom.js";
import { askForText, postConfirmed, reportFailure, showMenu, toast } from "./popups.js";
import { ARRANGING, change, pickedQuery, tableName } from "./state.js";

/** @type {Trace} */
let trace;

/** @param {string} query */
function usePreset(query) {
	const preset = new URLSearchParams(query);
	change({ ...Object.fromEntries(ARRANGING.map((name) => [name, preset.get(name)])), open: null, select: null });
}

/**
 * @param {string} route
 * @param {string} name
 * @param {string} verb
 * @param {string} done
 */
async function changePreset(route, name, verb, done) {
	if (!(await postConfirmed(route, pickedQuery({ name }), verb))) return;
	trace.presets = (await /** @type {Promise<Trace>} */ (whileBusy(ask("trace")))).presets;
	toast(`${done} the preset ${name}.`);
}

function save() {
	const advice = "A name for this grouping, columns and order. 'ioledger summary --preset' takes it too.";
	askForText({ title: "Save a preset", advice, verb: "Save" }, (name) => changePreset("preset", name, "Replace", "Saved"));
}

function showPresetMenu() {
	const spot = byId("presets").getBoundingClientRect();
	const own = trace.presets.filter(({ table }) => table === tableName());
	const removals = own
		.filter(({ description }) => !description)
		.map(({ name }) => ({ label: name, act: () => changePreset("remove-preset", name, "Remove", "Removed").catch(reportFailure) }));
	showMenu(spot, [
		...(tableName() === "io_wait" ? [] : [{ label: "Processes and their files", act: () => usePreset("") }]),
		{ label: "Directories", act: () => usePreset("by=path_tree") },
		...own.map(({ name, description, query }) => ({ label: description ?? name, act: () => usePreset(query) })),
		null,
		{ label: "Save this view as a preset…", act: save },
		...(removals.length ? [{ label: "Remove a saved preset…", act: () => showMenu(spot, removals) }] : []),
	]);
}

/** @param {Trace} opened */
export function startPresets(opened) {
	trace = opened;
	byId("presets").addEventListener("click", showPresetMenu);
}
