// The page computes no figure: it sends its address to the server, and shows what comes back.
import { ask, updater } from "./api.js";
import { byId, make } from "./dom.js";
import { showFilters, startFilters } from "./filters.js";
import { startFindings } from "./findings.js";
import { startFlame } from "./flame.js";
import { forgetGraphs, showGraphControls, startGraphs, updateGraphs } from "./graphs.js";
import { startHeader } from "./header.js";
import { startPointer } from "./pointer.js";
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
	byId("warnings").replaceChildren(...trace.warnings.map((warning) => make("p", { class: "warning" }, warning)));
}

async function start() {
	/** @type {Trace} */
	const trace = await ask("trace");
	const update = () => {
		showGraphControls(trace);
		showTabs(trace);
		showFilters();
		showRowActions();
		return Promise.all([updateTable(), updateGraphs()]);
	};
	showFacts(trace);
	startToolbar(trace);
	startGraphs();
	startPointer();
	startFilters();
	startHeader();
	startTabs();
	startFlame();
	startTable(trace);
	watchState(update);
	addEventListener("tracechange", () => {
		forgetTable();
		forgetGraphs();
		update();
	});
	await startFindings(trace, update());
}

updater(start, () => byId("panels").replaceChildren())();
