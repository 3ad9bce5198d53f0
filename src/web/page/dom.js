// Elements are only ever given text, never markup, so a name from a trace cannot act.

/**
 * @param {string} id
 * @returns {HTMLElement}
 */
export function byId(id) {
	const found = document.getElementById(id);
	if (!found) throw new Error(`the page has no #${id}`);
	return found;
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, string | number | boolean | null | undefined>} attributes
 * @param {(Node | string)[]} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function make(tag, attributes = {}, ...children) {
	const element = document.createElement(tag);
	for (const [name, value] of Object.entries(attributes)) {
		if (value !== null && value !== undefined) element.setAttribute(name, String(value));
	}
	element.append(...children);
	return element;
}

/**
 * @param {string} label
 * @param {() => unknown} act
 * @param {Parameters<typeof make>[1]} attributes
 * @returns {HTMLButtonElement}
 */
export function button(label, act, attributes = {}) {
	const element = make("button", { type: "button", ...attributes }, label);
	element.addEventListener("click", act);
	return element;
}

/**
 * @param {string | null | undefined} colour
 * @returns {HTMLElement[]}
 */
export function swatch(colour) {
	if (!colour) return [];
	const element = make("span", { class: "swatch" });
	element.style.background = colour;
	return [element];
}

/**
 * @param {Line[]} lines
 * @returns {HTMLElement}
 */
export function definitions(lines) {
	const list = make("dl");
	for (const line of lines.filter(({ label }) => label)) {
		const term = make("dt", { class: line.isHeading ? "heading" : null }, ...swatch(line.colour), line.label);
		term.style.paddingLeft = `${14 * (line.indent ?? 0)}px`;
		list.append(term, make("dd", {}, line.value));
	}
	return list;
}

/** @type {(parent: Element) => HTMLElement[]} */
const controlsOf = (parent) => [...parent.querySelectorAll("[data-key]:not(:disabled)")].filter((control) => control instanceof HTMLElement);

/**
 * @param {HTMLElement[]} controls
 * @param {HTMLElement | undefined} stop
 */
function setTabStop(controls, stop) {
	for (const control of controls) control.tabIndex = control === stop ? 0 : -1;
}

/** @type {(this: HTMLElement, event: KeyboardEvent) => void} */
function moveAmongControls(event) {
	const controls = controlsOf(this);
	const at = controls.findIndex((control) => control === event.target);
	const to = { ArrowLeft: at - 1, ArrowRight: (at + 1) % controls.length, Home: 0, End: -1 }[event.key];
	if (to === undefined || event.altKey) return;
	event.preventDefault();
	setTabStop(controls, controls.at(to));
	controls.at(to)?.focus();
}

/** The keyboard goes here when the control that had it is gone. */
export function focusTable() {
	byId(byId("grid").hidden ? "flame" : "grid").focus({ preventScroll: true });
}

/**
 * Fills a group that is one Tab stop, in which the arrow keys move. Its controls are matched by
 * data-key, so that the keyboard keeps its place.
 * @param {HTMLElement} parent
 * @param {Node[]} children
 */
export function replaceControls(parent, children) {
	const focused = document.activeElement;
	const key = focused instanceof HTMLElement && parent.contains(focused) ? focused.dataset.key : null;
	parent.replaceChildren(...children);
	parent.addEventListener("keydown", moveAmongControls);
	const controls = controlsOf(parent);
	const same = controls.find((control) => control.dataset.key === key);
	setTabStop(controls, same ?? controls.find((control) => control.ariaPressed === "true") ?? controls[0]);
	if (same) same.focus({ preventScroll: true });
	else if (key) focusTable();
}

/**
 * @param {number} value
 * @param {number} least
 * @param {number} most
 * @returns {number}
 */
export function clamp(value, least, most) {
	return Math.max(least, Math.min(value, most));
}

/**
 * The server escapes all text, and the page's policy would not run a script even so.
 * @param {string} svg
 * @returns {Element}
 */
export function parsePicture(svg) {
	return new DOMParser().parseFromString(svg, "image/svg+xml").documentElement;
}
