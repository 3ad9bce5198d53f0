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

/**
 * Keeps the keyboard's place when controls are made anew. They are matched by data-key.
 * @param {HTMLElement} parent
 * @param {Node[]} children
 */
export function replaceControls(parent, children) {
	const focused = document.activeElement;
	const key = focused instanceof HTMLElement && parent.contains(focused) ? focused.dataset.key : null;
	parent.replaceChildren(...children);
	for (const control of parent.querySelectorAll("button")) {
		if (key && control.dataset.key === key) control.focus({ preventScroll: true });
	}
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
