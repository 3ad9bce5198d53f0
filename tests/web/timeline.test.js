// The exported timeline, as Chromium's tracing page reads it. Debian builds Chromium without that page,
// so this takes the copy of its viewer that comes with Go.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { once } from "node:events";
import { test } from "node:test";
import { onPage, sql } from "./steps.js";
import { inFirefox, run } from "./support.js";

const VIEWER = process.env.TRACE_VIEWER ?? "/usr/share/go-1.19/src/cmd/trace/static";
const PAGE = `<!DOCTYPE html><script src="webcomponents.min.js"></script><link rel="import" href="trace_viewer_full.html">
	<style>html, body, tr-ui-timeline-view { width: 100%; height: 100%; margin: 0 }</style><body></body>`;

async function load(text) {
	const { tr } = window;
	const model = new tr.Model();
	await new tr.importer.Import(model, Object.assign(new tr.importer.ImportOptions(), { shiftWorldToZero: false })).importTracesWithProgressDialog([text]);
	const container = Object.assign(document.createElement("track-view-container"), { id: "track_view_container" });
	const view = document.createElement("tr-ui-timeline-view");
	window.Polymer.dom(view).appendChild(container);
	view.globalMode = true;
	document.body.appendChild(view);
	view.model = model;
	await new Promise(requestAnimationFrame);
	const slices = model.getAllThreads().flatMap((thread) => thread.sliceGroup.slices);
	const ns = (ms) => Math.round(ms * 1e6);
	return {
		warnings: model.importWarnings.map(({ message }) => message),
		slices: slices.map(({ category, args, start, end, parentSlice, parentContainer }) => ({
			category, args, start: ns(start), end: ns(end), parent: parentSlice?.category, tid: parentContainer.tid, process: parentContainer.parent.name,
		})),
		arrows: model.flowEvents.map(({ startSlice, endSlice }) => `${startSlice.args.wait_id}|${endSlice.args.io_id}`),
		marks: model.instantEvents.map(({ title, start }) => `${title}|${ns(start)}`),
		counters: model.getAllCounters().map(({ name, parent, timestamps, series }) => ({
			name, process: parent.name,
			area: series[0].samples.slice(0, -1).reduce((sum, { value }, i) => sum + (value * (timestamps[i + 1] - timestamps[i])) / 1000, 0),
		})),
	};
}

async function inTracingPage(file) {
	const server = createServer(({ url }, response) => {
		const name = ["webcomponents.min.js", "trace_viewer_full.html"].find((known) => url === `/${known}`);
		response.end(name ? readFileSync(`${VIEWER}/${name}`) : PAGE);
	}).listen(0, "127.0.0.1");
	await once(server, "listening");
	let model;
	try {
		await onPage(`http://127.0.0.1:${server.address().port}/`, async (page) => {
			await page.waitForFunction(() => window.HTMLImports?.ready && window.CustomElements?.ready && window.tr?.Model);
			model = await page.evaluate(load, readFileSync(file, "utf8"));
			await page.getByText("sda lane 2", { exact: true }).waitFor();
		});
	} finally {
		server.close();
	}
	return model;
}

if (!inFirefox)
	test("the tracing page shows every I/O, call, wait, mark and arrow, and nothing overlaps", async () => {
		const trace = "all.db";
		run("make-random-trace", trace, "1500", "20", "calls", "waits");
		const lines = (query) => sql(query, trace).split("\n").filter(Boolean).sort();
		run("ioledger", "export", trace, "-o", "all.trace.json");
		const { warnings, slices, arrows, marks, counters } = await inTracingPage("all.trace.json");
		assert.deepEqual(warnings, []);
		const shown = (table, describe) => slices.filter(({ category, args }) => category === table && args.state === "complete").map(describe).sort();
		assert.deepEqual(shown("disk_io", ({ args, start, end, process }) => [args.io_id, start, end, args.size_bytes, process].join("|")),
			lines("SELECT io_id, max(init_time_ns, 0), complete_time_ns, size_bytes, 'Disk ' || disk FROM disk_io WHERE state = 'complete'"));
		assert.deepEqual(shown("file_io", ({ args, start, end }) => [args.call_id, start, end].join("|")),
			lines("SELECT call_id, max(coalesce(start_time_ns, end_time_ns), 0), end_time_ns FROM file_io WHERE state = 'complete'"));
		assert.deepEqual(shown("io_wait", ({ args, start, end }) => [args.wait_id, start, end].join("|")),
			lines("SELECT wait_id, max(start_time_ns, 0), end_time_ns FROM io_wait WHERE state = 'complete'"));
		assert.equal(slices.length, Number(sql("SELECT (SELECT count(*) FROM disk_io) + (SELECT count(*) FROM file_io) + count(*) FROM io_wait WHERE state != 'summed'", trace)));

		const within = slices.filter(({ parent }) => parent);
		assert.deepEqual([...new Set(within.map(({ category, parent }) => `${category} in ${parent}`))], ["io_wait in file_io"]);
		const lanes = new Map();
		for (const slice of slices.filter(({ parent }) => !parent).sort((a, b) => a.start - b.start)) {
			assert.ok(!(lanes.get(slice.tid) >= slice.start));
			lanes.set(slice.tid, slice.end);
		}

		const links = new Set(lines("SELECT wait_id, io_id FROM io_wait_link"));
		assert.ok(arrows.length > 50 && arrows.every((arrow) => links.has(arrow)));
		const drawn = new Set(arrows);
		assert.deepEqual(lines(`SELECT wait_id, io_id FROM io_wait_link JOIN io_wait w USING (wait_id) JOIN disk_io USING (io_id)
			WHERE w.state = 'complete' AND min(end_time_ns, complete_time_ns) - max(start_time_ns, init_time_ns, 0) >= 3`).filter((link) => !drawn.has(link)), []);
		assert.deepEqual(marks.sort(), lines("SELECT text, time_ns FROM mark"));

		const sums = { Requests: "count(*)", Read: "total(size_bytes) FILTER (WHERE io_type = 'read')", Written: "total(size_bytes) FILTER (WHERE io_type = 'write')" };
		for (const [disk, name] of lines("SELECT DISTINCT disk FROM disk_io").flatMap((each) => Object.keys(sums).map((key) => [each, key]))) {
			const { area } = counters.find((counter) => counter.name === name && counter.process === `Disk ${disk}`);
			const expected = Number(sql(`SELECT ${sums[name]} FROM disk_io WHERE disk = '${disk}' AND state != 'unfinished'`, trace));
			assert.ok(Math.abs(area - expected) <= expected * 1e-6, `${name} of ${disk}: ${area}, not ${expected}`);
		}
	});
