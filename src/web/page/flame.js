// The flame graph. A click makes a frame its root.
import { ask } from "./api.js";
import { byId, parsePicture } from "./dom.js";
import { afterContextClick } from "./popups.js";
import { tableQuery } from "./state.js";
import { focusAdvice, focusOn, showFrameMenu } from "./tabs.js";

let drawnQuery = "";
/** @type {Flame | null} */
let drawn = null;

/** @returns {Promise<Flame>} */
export async function drawFlame() {
	const box = byId("flame");
	const query = tableQuery({ width: String(box.clientWidth) });
	if (drawn && query === drawnQuery) return drawn;
	drawn = null;
	box.replaceChildren();
	const flame = await /** @type {Promise<Flame>} */ (ask("flame", query));
	[drawn, drawnQuery] = [flame, query];
	box.replaceChildren(flame.lacksFocus ? focusAdvice() : parsePicture(flame.picture));
	box.scrollTop = box.scrollHeight;
	return flame;
}

/** @type {(event: Event) => string | null | undefined} */
const frameOf = ({ target }) => (target instanceof Element ? target.closest("[data-frame]")?.getAttribute("data-frame") : null);

export function startFlame() {
	byId("flame").addEventListener("click", (event) => {
		const frame = frameOf(event);
		if (frame) focusOn(frame);
	});
	byId("flame").addEventListener("contextmenu", (event) => {
		const frame = frameOf(event);
		if (frame) afterContextClick(event, (spot) => showFrameMenu(spot, frame));
	});
}
