// Asking the server, and showing that it is at work or has failed.
import { button, byId, make } from "./dom.js";
import { resetState } from "./state.js";

let unfinished = 0;
/** @type {Map<unknown, string>} */
const failures = new Map();

/**
 * @param {string} route
 * @param {string} query
 * @param {"GET" | "POST"} method
 * @returns {Promise<Response>}
 */
export async function request(route, query = "", method = "GET") {
	const response = await fetch(`api/${route}?${query}`, { method }).catch(() => {
		throw new Error("the viewer does not answer; is 'ioledger view' still running?");
	});
	if (!response.ok) throw new Error((await response.text()) || response.statusText);
	return response;
}

/**
 * @template Answer
 * @param {Parameters<typeof request>} what
 * @returns {Promise<Answer>}
 */
export async function ask(...what) {
	return (await request(...what)).json();
}

/** @type {(failure: unknown) => string} */
export const messageOf = (failure) => (failure instanceof Error ? failure.message : String(failure));

function showFailures() {
	const [message] = failures.values();
	const box = byId("error");
	box.hidden = !message;
	box.replaceChildren(
		make("span", {}, `Cannot show this view: ${message}`),
		button("Go back", () => history.back()),
		button("Start over", () => resetState()),
		button("Try again", () => location.reload()),
	);
}

/**
 * @template Result
 * @param {Promise<Result>} work
 * @returns {Promise<Result>}
 */
export async function whileBusy(work) {
	document.body.ariaBusy = String(++unfinished > 0);
	try {
		return await work;
	} finally {
		document.body.ariaBusy = String(--unfinished > 0);
	}
}

/**
 * The server does one thing at a time, so however often this is called while it runs, it runs
 * once more.
 * @param {() => Promise<void>} work
 * @returns {() => Promise<void>}
 */
export function latestOnly(work) {
	let isRunning = false;
	let isWanted = false;
	return async () => {
		isWanted = true;
		if (isRunning) return;
		isRunning = true;
		while (isWanted) {
			isWanted = false;
			await work();
		}
		isRunning = false;
	};
}

/**
 * Brings a part of the page up to date. Its failure stays in view until it next succeeds.
 * @param {() => Promise<void>} work
 * @param {() => void} clear
 * @returns {() => Promise<void>}
 */
export function updater(work, clear) {
	const update = latestOnly(async () => {
		try {
			await work();
			if (failures.delete(work)) showFailures();
		} catch (failure) {
			failures.set(work, messageOf(failure));
			showFailures();
			clear();
		}
	});
	return () => whileBusy(update());
}
