// Downloads, the theme, help, the trace's health, and the keys that work anywhere.
import { ask, request } from "./api.js";
import { factsOf } from "./arranging.js";
import { byId, definitions, focusTable, make } from "./dom.js";
import { showSortMenu } from "./header.js";
import { hideTip, inform, reporting, showMenu, toast } from "./popups.js";
import { prefer, preference } from "./preferences.js";
import { get, tableQuery } from "./state.js";

const THEMES = { "": "system", light: "light", dark: "dark" };

const HELP = [
	["Graphs", ""],
	["Drag", "Zoom to that time; with Shift, select it for the table"],
	["Click", "Open that I/O or wait in the table"],
	["Ctrl + wheel, + and -", "Zoom in and out"],
	["← →, 0", "Pan; show the whole trace"],
	["Enter, Esc", "Zoom to the selected time; clear it"],
	["Table", ""],
	["Drag a header", "Left of the gold bar it groups; right of it, it is a figure. Its menu does the same"],
	["Click, Ctrl, Shift", "Select rows. Their I/Os light up in the graphs"],
	["↑ ↓, Space", "Move; select the row"],
	["→ ←, Enter", "Open and close a row, down to single I/Os and who waited for them, or from a wait or call to its I/Os"],
	["Ctrl + C", "Copy the selected rows, or else the whole table, for a spreadsheet"],
	["Anywhere", ""],
	["g, t", "Go to the graphs; to the table"],
	["s", "Sort the table"],
	["/, ?", "Search; show this help"],
	["← →", "Move along the header, or a group of buttons"],
	["Back", "Undo a zoom, a filter or a regrouping. The address holds the whole view"],
].map(([label = "", value = ""]) => ({ label, value, isHeading: !value }));

/** @type {Record<string, () => void>} */
const SHORTCUTS = {
	g: () => byId("plots").focus(),
	t: focusTable,
	s: showSortMenu,
	"/": () => byId("search").focus(),
	"?": () => byId("help").click(),
};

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
	prefer("theme", theme);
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
	useTheme(preference("theme"));
	attachMenu("theme", () =>
		Object.entries(THEMES).map(([theme, label]) => ({ label, isChecked: theme === preference("theme"), act: () => useTheme(theme) })),
	);
	attachMenu("download", () => {
		const rows = `${factsOf(trace)?.noun}s`;
		return [
			{ label: "The table, as CSV", act: download(get("tab") ? "outline-sheet" : "csv", `${stem}-${get("tab") || "summary"}.csv`) },
			{ label: `Its single ${rows}, as CSV`, act: download("export", `${stem}-${rows.replace("I/O", "io")}.csv`) },
		];
	});
	byId("skip").addEventListener("click", focusTable);
	byId("health").addEventListener("click", reporting(async () => inform("Trace health", definitions(await ask("health")))));
	byId("help").addEventListener("click", () => inform("Help", definitions(HELP)));
	byId("copy-command").addEventListener("click", reporting(async () => {
		await navigator.clipboard.writeText(byId("command").textContent ?? "");
		toast("Copied the command.");
	}));
	addEventListener("keydown", (event) => {
		if (event.key === "Escape") hideTip();
		const isTyping = event.target instanceof HTMLInputElement || event.target instanceof HTMLSelectElement;
		if (isTyping || event.ctrlKey || event.metaKey || event.altKey || document.querySelector("dialog, .menu") || !SHORTCUTS[event.key]) return;
		event.preventDefault();
		SHORTCUTS[event.key]?.();
	});
}
