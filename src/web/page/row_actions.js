// What can be done with the selected rows.
import { ask, request } from "./api.js";
import { button, byId, replaceControls } from "./dom.js";
import { askForText, postConfirmed, reporting, showMenu, toast } from "./popups.js";
import { change, get, getAll, leaveSingleRow, pickedQuery, tableName, tableQuery } from "./state.js";

/** @type {(more?: Changes) => string} */
const selectedQuery = (more = {}) => pickedQuery({ select: get("select"), ...more });

/** @param {boolean} keeps */
async function filter(keeps) {
	/** @type {{condition: string}} */
	const { condition } = await ask("condition", selectedQuery());
	change({ ...leaveSingleRow(), where: [...getAll("where"), keeps ? condition : `(${condition}) IS NOT TRUE`], select: null });
}

/** @param {string} text "" removes the annotations */
async function saveAnnotation(text) {
	/** @type {{count: string} | null} */
	const answer = await postConfirmed("annotate", selectedQuery({ text }), text ? "Replace" : "Remove");
	if (!answer) return;
	toast(text ? `I/Os annotated: ${answer.count}. Add the column Annotation to group by it.` : `Annotations removed: ${answer.count}.`);
	dispatchEvent(new Event("tracechange"));
}

function annotate() {
	const advice = "The text is saved in the trace, on each I/O of the selected rows.";
	askForText({ title: "Annotate", advice, verb: "Annotate", other: { label: "Remove their annotations…", act: () => saveAnnotation("") } }, saveAnnotation);
}

export const copyRows = reporting(async () => {
	const text = await (await (get("tab") ? request("outline-sheet", tableQuery({ tsv: "1" })) : request("copy", selectedQuery()))).text();
	await navigator.clipboard.writeText(text);
	toast(get("select") && !get("tab") ? "Copied the selected rows." : "Copied the whole table.");
});

const ACTIONS = [
	{ label: "Filter to", act: reporting(() => filter(true)) },
	{ label: "Filter out", act: reporting(() => filter(false)) },
	{ label: "Annotate…", act: annotate },
	{ label: "Copy", act: copyRows },
];

const possibleActions = () => ACTIONS.filter(({ act }) => (get("tab") ? act === copyRows : act !== annotate || tableName() === "disk_io"));

export function showRowActions() {
	const buttons = possibleActions().map(({ label, act }) => button(label, act, { "data-key": label, disabled: get("select") || act === copyRows ? null : "" }));
	replaceControls(byId("row-actions"), buttons);
}

/** @param {DOMRect} spot */
export function showRowMenu(spot) {
	showMenu(spot, possibleActions());
}
