// The theme and the divider. They are in cookies, since other storage goes by the port, which is new on each run.

const YEAR_S = 365 * 86400;

/** @type {(name: string) => string} */
export const preference = (name) => document.cookie.match(`(?:^|; )ioledger-${name}=(\\w*)`)?.[1] ?? "";

/**
 * @param {string} name
 * @param {string} value
 */
export function prefer(name, value) {
	document.cookie = `ioledger-${name}=${value}; path=/; max-age=${YEAR_S}; samesite=strict`;
}
