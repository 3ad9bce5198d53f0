// Presets, downloads, the theme, help, and the trace's health.
import { ask, request } from "./api.js";
import { byId, definitions, make } from "./dom.js";
import { askForText, inform, reporting, showMenu, toast } from "./popups.js";
import { ARRANGING, change, get, pickedQuery, showsCalls, tableQuery } from "./state.js";

const THEMES = { "": "system", light: "light", dark: "dark" };

const HELP = [
	["Graphs", ""],
	["Drag", "Zoom to that time; with Shift, select it for the table"],
	["Ctrl + wheel, + and -", "Zoom in and out"],
	["← →, 0", "Pan; show the whole trace"],
	["Enter, Esc", "Zoom to the selected time; clear it"],
	["Table", ""],
	["Drag a header", "Left of the gold bar it groups; right of it, it is a figure. Its menu does the same"],
	["Click, Ctrl, Shift", "Select rows. Their I/Os light up in the graphs"],
	["↑ ↓, Space", "Move; select the row"],
	["→ ←, Enter", "Open and close a row, down to single I/Os"],
	["Ctrl + C", "Copy the selected rows, or else the whole table, for a spreadsheet"],
	["Anywhere", ""],
	["/, ?", "Search; show this help"],
	["Back", "Undo a zoom, a filter or a regrouping. The address holds the whole view"],
].map(([label = "", value = ""]) => ({ label, value, isHeading: !value }));

/** @param {string} query */
function usePreset(query) {
	const preset = new URLSearchParams(query);
	change({ ...Object.fromEntries(ARRANGING.map((name) => [name, preset.get(name)])), open: null, select: null });
}

/** @param {Trace} trace */
function savePreset(trace) {
	const advice = "A name for this grouping, columns and order. 'ioledger summary --preset' takes it too.";
	askForText({ title: "Save a preset", advice, verb: "Save" }, async (name) => {
		await ask("preset", pickedQuery({ name }), "POST");
		trace.presets = (await /** @type {Promise<Trace>} */ (ask("trace"))).presets;
		toast(`Saved the preset ${name}.`);
	});
}

/** @type {(route: string, name: string) => () => Promise<unknown>} */
const download = (route, name) =>
	reporting(async () => {
		const address = URL.createObjectURL(await (await request(route, tableQuery())).blob());
		make("a", { href: address, download: name }).click();
		setTimeout(() => URL.revokeObjectURL(address), 60000);
	});

/** @param {string} theme */
function useTheme(theme) {
	document.documentElement.style.colorScheme = theme;
	localStorage.setItem("theme", theme);
}

/**
 * @param {string} id
 * @param {() => import("./popups.js").MenuItem[]} items
 */
function attachMenu(id, items) {
	byId(id).ariaHasPopup = "menu";
	byId(id).addEventListener("click", () => showMenu(byId(id).getBoundingClientRect(), items()));
}

/** @param {Trace} trace */
export function startToolbar(trace) {
	const stem = trace.name.replace(/\.db$/, "");
	useTheme(localStorage.getItem("theme") ?? "");
	attachMenu("theme", () =>
		Object.entries(THEMES).map(([theme, label]) => ({ label, isChecked: theme === localStorage.getItem("theme"), act: () => useTheme(theme) })),
	);
	attachMenu("presets", () => [
		{ label: "Processes and their files", act: () => usePreset("") },
		{ label: "Directories", act: () => usePreset("by=path_tree") },
		...trace.presets.map(({ name, description, query }) => ({ label: description ?? name, act: () => usePreset(query) })),
		null,
		{ label: "Save this view as a preset…", act: () => savePreset(trace) },
	]);
	attachMenu("download", () => [
		{ label: "The table, as CSV", act: download(get("tab") ? "outline-sheet" : "csv", `${stem}-${get("tab") || "summary"}.csv`) },
		{ label: `Its single ${showsCalls() ? "calls" : "I/Os"}, as CSV`, act: download("export", `${stem}-${showsCalls() ? "calls" : "ios"}.csv`) },
	]);
	byId("health").addEventListener("click", reporting(async () => inform("Trace health", definitions(await ask("health")))));
	byId("help").addEventListener("click", () => inform("Help", definitions(HELP)));
	byId("copy-command").addEventListener("click", reporting(async () => {
		await navigator.clipboard.writeText(byId("command").textContent ?? "");
		toast("Copied the command.");
	}));
	addEventListener("keydown", (event) => {
		if (event.target instanceof HTMLInputElement || document.querySelector("dialog")) return;
		if (event.key === "/") byId("search").focus();
		else if (event.key === "?") byId("help").click();
		else return;
		event.preventDefault();
	});
}
