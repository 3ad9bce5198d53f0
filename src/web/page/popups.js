// Menus, dialogs, tips and toasts.
import { ask, messageOf, whileBusy } from "./api.js";
import { button, byId, clamp, make } from "./dom.js";

/** @typedef {{label: string, note?: string | null, keywords?: string, isChecked?: boolean, isToggle?: boolean, act: () => unknown} | null} MenuItem */

const TOAST_MS = 2500;
const TOAST_MS_PER_CHARACTER = 40;
let toastTimer = 0;

/** @param {string} message */
export function toast(message) {
	byId("toast").textContent = message;
	clearTimeout(toastTimer);
	toastTimer = setTimeout(() => byId("toast").replaceChildren(), TOAST_MS + TOAST_MS_PER_CHARACTER * message.length);
}

/** @param {unknown} failure */
export function reportFailure(failure) {
	toast(`That failed: ${messageOf(failure)}`);
}

/**
 * For an action whose failure leaves the view as it was.
 * @param {() => Promise<unknown>} act
 * @returns {() => Promise<unknown>}
 */
export function reporting(act) {
	return () => whileBusy(act()).catch(reportFailure);
}

/**
 * Below and right of the spot, or on whichever side there is room.
 * @param {HTMLElement} element
 * @param {DOMRect} spot
 */
function place(element, spot) {
	const { width, height } = element.getBoundingClientRect();
	const left = spot.left + width < innerWidth - 8 ? spot.left : spot.right - width;
	const top = spot.bottom + height < innerHeight - 8 ? spot.bottom + 2 : spot.top - height - 2;
	element.style.left = `${clamp(left, 4, innerWidth - width - 4)}px`;
	element.style.top = `${clamp(top, 4, innerHeight - height - 4)}px`;
}

/**
 * @param {DOMRect} spot
 * @param {(Node | string)[]} content
 */
export function showTip(spot, content) {
	const tip = byId("tip");
	tip.replaceChildren(...content);
	tip.hidden = !content.length;
	place(tip, spot);
}

export function hideTip() {
	byId("tip").hidden = true;
}

/**
 * @param {HTMLElement} element
 * @param {() => (Node | string)[]} content
 */
export function explain(element, content) {
	const show = () => showTip(element.getBoundingClientRect(), content());
	element.addEventListener("pointerenter", show);
	element.addEventListener("focus", () => element.matches(":focus-visible") && show());
	for (const name of ["pointerleave", "pointerdown", "blur"]) element.addEventListener(name, hideTip);
}

/**
 * @param {HTMLElement} menu
 * @param {KeyboardEvent} event
 */
function moveInMenu(menu, event) {
	const items = [...menu.querySelectorAll("button")].filter((item) => !item.hidden);
	const at = items.findIndex((item) => item === document.activeElement);
	if (event.key === "ArrowDown") items[(at + 1) % items.length]?.focus();
	else if (event.key === "ArrowUp") items.at(Math.max(at, 0) - 1)?.focus();
	else if (event.key === "Enter" && at < 0) items[0]?.click();
	else if (event.key === "Tab") menu.hidePopover();
	else return;
	event.preventDefault();
}

/** @type {(text: string) => string} */
const plain = (text) => text.toLowerCase().replace(/[^\p{L}\p{N}]/gu, "");

/**
 * A null item is a dividing line. A long menu can be searched.
 * @param {DOMRect} spot
 * @param {MenuItem[]} items
 */
export function showMenu(spot, items) {
	const opener = document.activeElement;
	const menu = make("div", { class: "menu", role: "menu", popover: "auto" });
	const finder = make("input", { type: "search", placeholder: "Find", "aria-label": "Find" });
	if (items.some((item) => item?.keywords)) menu.append(finder);
	for (const item of items) {
		if (!item) {
			menu.append(make("hr"));
			continue;
		}
		const role = item.isChecked === undefined ? "menuitem" : item.isToggle ? "menuitemcheckbox" : "menuitemradio";
		const choose = () => {
			menu.hidePopover();
			item.act();
		};
		const entry = button(item.label, choose, { role, "aria-checked": item.isChecked, "aria-label": item.label, title: item.note });
		if (item.note) entry.append(make("span", { class: "note" }, item.note));
		finder.addEventListener("input", () => {
			entry.hidden = !plain(`${item.label} ${item.keywords ?? ""}`).includes(plain(finder.value));
		});
		menu.append(entry);
	}
	menu.addEventListener("keydown", (event) => moveInMenu(menu, event));
	menu.addEventListener("beforetoggle", (event) => {
		if (event.newState !== "closed") return;
		if (opener instanceof HTMLElement) opener.focus({ preventScroll: true });
		queueMicrotask(() => menu.remove());
	});
	hideTip();
	document.body.append(menu);
	menu.showPopover();
	place(menu, spot);
	(finder.isConnected ? finder : menu.querySelector("button"))?.focus();
}

/**
 * Letting go of the button would close a menu that opened while it was held.
 * @param {MouseEvent} event
 * @param {(spot: DOMRect) => void} open
 */
export function afterContextClick(event, open) {
	const show = () => open(new DOMRect(event.clientX, event.clientY));
	event.preventDefault();
	if (event.buttons) addEventListener("pointerup", () => setTimeout(show), { once: true });
	else show();
}

/**
 * @param {string} title
 * @param {Node} content
 * @returns {HTMLDialogElement}
 */
function openDialog(title, content) {
	const dialog = make("dialog", { "aria-label": title }, make("h2", {}, title), content);
	dialog.addEventListener("close", () => dialog.remove());
	document.body.append(dialog);
	dialog.showModal();
	return dialog;
}

/**
 * @param {string} title
 * @param {Node} content
 */
export function inform(title, content) {
	const closing = make("div", { class: "bar" }, button("Close", () => dialog.close()));
	const dialog = openDialog(title, make("div", { tabindex: -1, autofocus: "" }, content, closing));
}

/**
 * Makes a change. If that would lose something, the server asks first, and Enter declines.
 * @template Answer
 * @param {string} route
 * @param {string} query
 * @param {string} verb
 * @returns {Promise<Answer | null>} null if the user declined
 */
export async function postConfirmed(route, query, verb) {
	/** @type {Answer & {question?: string}} */
	const answer = await whileBusy(ask(route, query, "POST"));
	if (!answer.question) return answer;
	const buttons = make("div", { class: "bar" }, button("Cancel", () => dialog.close(), { autofocus: "" }), button(verb, () => dialog.close("yes"), { class: "main" }));
	const dialog = openDialog(answer.question, buttons);
	await new Promise((resume) => dialog.addEventListener("close", resume));
	return dialog.returnValue ? whileBusy(ask(route, `${query}&confirmed=1`, "POST")) : null;
}

/**
 * The dialog takes no empty text. It stays open, with the text in it, if what it does fails.
 * @param {{title: string, advice: string, verb: string, value?: string, other?: {label: string, act: () => Promise<unknown>}}} words
 * @param {(text: string) => Promise<unknown>} accept
 */
export function askForText({ title, advice, verb, value, other }, accept) {
	const input = make("input", { type: "text", value, required: "", spellcheck: false, autocomplete: "off" });
	const problem = make("p", { role: "alert" });
	/** @type {(work: Promise<unknown>) => Promise<void>} */
	const finish = (work) => work.then(() => dialog.close(), (failure) => problem.replaceChildren(messageOf(failure)));
	const others = other ? [button(other.label, () => finish(other.act())), make("span", { class: "spacer" })] : [];
	const buttons = make("div", { class: "bar" }, ...others, button("Cancel", () => dialog.close()), make("button", { class: "main" }, verb));
	const form = make("form", {}, make("label", {}, advice, input), problem, buttons);
	form.addEventListener("submit", (event) => {
		event.preventDefault();
		finish(accept(input.value));
	});
	const dialog = openDialog(title, form);
	input.select();
}
