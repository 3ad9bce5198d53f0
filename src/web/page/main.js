// The page computes no figure: it sends its address to the server, and shows what comes back.
import { ask, updater } from "./api.js";
import { showDivider, startDivider } from "./divider.js";
import { byId, make } from "./dom.js";
import { startFilters, updateFilters } from "./filters.js";
import { showFinding, startFindings } from "./findings.js";
import { startFlame } from "./flame.js";
import { forgetGraphs, showGraphControls, startGraphs, updateGraphs } from "./graphs.js";
import { startHeader } from "./header.js";
import { startPointer } from "./pointer.js";
import { startPresets } from "./presets.js";
import { showRowActions } from "./row_actions.js";
import { watchState } from "./state.js";
import { forgetTable, startTable, updateTable } from "./table.js";
import { showTabs, startTabs } from "./tabs.js";
import { startToolbar } from "./toolbar.js";

/** @param {Trace} trace */
function showFacts(trace) {
	document.title = `${trace.name} - ioledger`;
	byId("name").textContent = trace.name;
	byId("facts").textContent = `${trace.ioCount} I/Os in ${trace.span}${trace.host ? ` on ${trace.host}` : ""}`;
	byId("refresh").hidden = !trace.isLive;
	byId("warnings").replaceChildren(...trace.warnings.map((warning) => make("p", { class: "warning" }, warning)));
}

async function start() {
	/** @type {Trace} */
	const trace = await ask("trace");
	const update = () => {
		showDivider();
		showGraphControls();
		showTabs(trace);
		showFinding();
		showRowActions();
		return Promise.all([updateFilters(), updateTable(), updateGraphs()]);
	};
	showFacts(trace);
	startToolbar(trace);
	startPresets(trace);
	startDivider();
	startGraphs(trace);
	startPointer();
	startFilters();
	startHeader();
	startTabs();
	startFlame();
	startTable(trace);
	watchState(update);
	const refresh = updater(async () => {
		showFacts(Object.assign(trace, await ask("trace")));
		forgetTable();
		forgetGraphs();
		await update();
	}, () => {});
	addEventListener("tracechange", refresh);
	byId("refresh").addEventListener("click", refresh);
	await startFindings(trace, update);
}

updater(start, () => byId("panels").replaceChildren())();
