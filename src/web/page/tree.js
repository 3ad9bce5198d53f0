// The rows that have been loaded, and the order in which they are shown.
import { ask } from "./api.js";

const FIRST_PAGE = 200;
const LARGEST_PAGE = 20000;

/**
 * A row; or, with no `row`, the place of those of `parent` that are not there.
 * @typedef {{path: string, parent: string, depth: number, row?: Row, notice?: string}} Item
 */

export class Tree {
	/** @type {Map<string, Page>} */
	#pages = new Map();

	/**
	 * @param {string} route
	 * @param {string} query
	 */
	constructor(route, query) {
		this.route = route;
		this.query = query;
	}

	/**
	 * Pages grow, so that a long scroll takes few.
	 * @param {string} parent
	 */
	async loadMore(parent) {
		const rows = this.#pages.get(parent)?.rows ?? [];
		const count = Math.min(Math.max(rows.length, FIRST_PAGE), LARGEST_PAGE);
		/** @type {Page} */
		const page = await ask(this.route, `${this.query}&parent=${parent}&first=${rows.length}&count=${count}`);
		this.#pages.set(parent, { ...page, rows: rows.concat(page.rows), most: page.rows.length ? page.most : 0 });
	}

	/**
	 * @param {(path: string, row: Row) => boolean} isOpen
	 * @param {string} parent
	 * @param {number} depth
	 * @param {Item[]} items
	 * @param {Row["contains"]} kind of the parent's children
	 * @returns {Item[]}
	 */
	flatten(isOpen, parent = "", depth = 0, items = [], kind = "groups") {
		const page = this.#pages.get(parent);
		for (const row of page?.rows ?? []) {
			const path = parent ? `${parent}.${row.id}` : row.id;
			items.push({ path, parent, depth, row });
			if (row.contains && isOpen(path, row)) this.flatten(isOpen, path, depth + 1, items, row.contains);
		}
		const absent = { path: `${parent}.`, parent, depth };
		if (!page || page.rows.length < Math.min(page.total, page.most)) {
			items.push(absent);
		} else if (page.rows.length < page.total) {
			const count = (page.total - page.rows.length).toLocaleString("en");
			items.push({ ...absent, notice: `${count} more. Sort, zoom or filter to reach them.` });
		} else if (parent && !page.total) {
			items.push({ ...absent, notice: kind === "links" ? "No wait or call is linked to it." : "None of its I/Os completed in this range." });
		}
		return items;
	}
}
