// The tabs beside the summary: stacks and comparisons, with the rules that shape them.
import { button, byId, make, replaceControls } from "./dom.js";
import { showMenu } from "./popups.js";
import { change, get, switchTable, tableName } from "./state.js";

/** @type {Record<string, string>} */
export const TABLE_TITLES = { disk_io: "Disk I/O", io_wait: "Waits", file_io: "File I/O" };

const METRICS = ["size", "count", "requests", "read_size", "write_size", "io_time", "service_time", "busy_time"];
const GROUPINGS = ["[just my app]", "[group modules]", "[group module entries]"];

/** @typedef {{name: string, label: string, choices?: string[], offers?: string[], example?: string, isShort?: boolean}} Field */

/** @type {Field} */
const METRIC = { name: "metric", label: "Weigh by", choices: ["", ...METRICS] };
/** @type {Field[]} */
const STACK_RULES = [
	{ name: "group-pats", label: "Group", offers: GROUPINGS, example: "libc%!->libc" },
	{ name: "fold-pats", label: "Fold", example: "kernel!" },
	{ name: "fold-pct", label: "Fold %", isShort: true },
	{ name: "inc-pats", label: "Include" },
	{ name: "exc-pats", label: "Exclude" },
];
/** @type {Field[]} */
const MATCHING = [
	{ name: "match", label: "Match by", example: "process_name,path" },
	{ name: "rename", label: "Group", example: "{*}/%.sst->$1/*.sst" },
];
/** @type {Field[]} */
const WORK = [
	{ name: "per-base", label: "Work of base", isShort: true },
	{ name: "per-test", label: "of test", isShort: true },
];

/** @type {Record<string, string>} */
export const FIGURE_MEANINGS = {
	name: "A frame, as module!function. Double-click it, or press Enter, for its callers and callees",
	exclusive: "The weight of the stacks that end in this frame",
	exclusive_share: "That weight, as a share of the total",
	inclusive: "The weight of the stacks that hold this frame, each counted once",
	inclusive_share: "That weight, as a share of the total",
	inclusive_count: "The I/Os whose stacks hold this frame",
	base: "The weight in the base trace, divided by its work",
	test: "The weight in this trace, divided by its work",
	change: "Test less base",
	growth: "The change, as a share of the base",
	share: "The change, as a share of the total's change",
	exclusive_change: "The change of the stacks that end in this frame",
	request_change: "The change in the number of requests",
	count_change: "The change in the number of I/Os",
};

/** @type {() => boolean} */
export const showsStacks = () => !["", "diff"].includes(get("tab"));

/** @returns {HTMLElement} */
export function focusAdvice() {
	const showAll = () => change({ focus: null, tab: get("tab") === "caller-callee" ? "by-name" : get("tab") });
	return make("p", { class: "empty" }, `No stack of the selected I/O has the frame ${get("focus")}. `, button("Show all frames", showAll));
}

/** @param {string} frame */
export function focusOn(frame) {
	change({ tab: get("tab") === "flame" ? "flame" : "caller-callee", focus: frame });
}

/**
 * @param {DOMRect} spot
 * @param {string} frame
 */
export function showFrameMenu(spot, frame) {
	const pattern = `@^\\Q${frame.replaceAll("\\E", "\\E\\\\E\\Q").replaceAll(";", "\\E\\x3b\\Q")}\\E$`;
	/** @type {(name: string) => () => void} */
	const addTo = (name) => () => change({ [name]: get(name) ? `${get(name)};${pattern}` : pattern, focus: get("focus") === frame ? null : get("focus") });
	showMenu(spot, [
		{ label: "Callers and callees", act: () => change({ tab: "caller-callee", focus: frame }) },
		{ label: "Call tree from here", act: () => change({ tab: "tree", focus: frame }) },
		null,
		{ label: "Fold into its callers", act: addTo("fold-pats") },
		{ label: "Only stacks with it", act: addTo("inc-pats") },
		{ label: "Only stacks without it", act: addTo("exc-pats") },
	]);
}

/** @type {(field: Field) => HTMLElement} */
function makeField({ name, label, choices, offers, example, isShort }) {
	const control = choices
		? make("select", { name }, ...choices.map((choice) => make("option", { value: choice }, choice || "size, or else count")))
		: make("input", { name, class: isShort ? "short" : null, placeholder: example, list: offers && `${name}-offers`, spellcheck: false, autocomplete: "off" });
	// Another weight has other columns, so a comparison's order may not outlast it.
	control.addEventListener("change", () => change({ [name]: control.value, ...(name === "metric" && /_change$/.test(get("rank")) ? { rank: null } : {}) }));
	const list = offers ? [make("datalist", { id: `${name}-offers` }, ...offers.map((offer) => make("option", {}, offer)))] : [];
	return make("label", {}, make("span", { class: "note" }, label), control, ...list);
}

/** @param {Trace} trace */
function showRules(trace) {
	const tab = get("tab");
	const compares = tab === "diff" || Boolean(get("compare"));
	/** @type {Field[]} */
	const fields = tab ? [METRIC, ...(tab === "diff" ? MATCHING : STACK_RULES), ...(compares ? WORK : [])] : [];
	if (tab === "by-name") fields.push({ name: "order", label: "Order", choices: ["inclusive", "exclusive"] });
	else if (showsStacks()) fields.push({ name: "focus", label: "Focus" });
	const bar = byId("rules");
	bar.hidden = !tab;
	// The fields stay as they are while they are the same ones, since one may be in use.
	const names = fields.map(({ name }) => name).join();
	if (bar.dataset.names !== names) bar.replaceChildren(...fields.map(makeField));
	bar.dataset.names = names;
	for (const { name, choices } of fields) {
		const control = /** @type {HTMLInputElement} */ (bar.querySelector(`[name=${name}]`));
		control.value = get(name) || (choices?.[0] ?? "");
	}
	byId("compare").hidden = !trace.base || !showsStacks();
	byId("compare").ariaPressed = String(compares);
}

/** @param {Trace} trace */
export function showTabs(trace) {
	const tabs = {
		...Object.fromEntries(Object.entries(TABLE_TITLES).filter(([table]) => trace.tables.some(({ name, isPresent }) => name === table && isPresent))),
		...(trace.base ? { diff: `Change from ${trace.base}` } : {}),
		...(trace.hasStacks ? { "by-name": "By Name", tree: "Call Tree", "caller-callee": "Caller-Callee", flame: "Flame Graph" } : {}),
	};
	const buttons = Object.entries(tabs).map(([tab, title]) => {
		const choose = () => change(tab in TABLE_TITLES ? { ...switchTable(tab), tab: null } : { ...switchTable("disk_io"), tab });
		return button(title, choose, { "aria-pressed": tab === (get("tab") || tableName()), "data-key": title });
	});
	replaceControls(byId("tabs"), buttons);
	byId("tabs").hidden = buttons.length < 2;
	for (const id of ["search", "presets", "add-column"]) byId(id).hidden = Boolean(get("tab"));
	showRules(trace);
}

export function startTabs() {
	byId("compare").addEventListener("click", () => change({ compare: get("compare") ? null : "1" }));
}
