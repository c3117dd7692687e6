// A button that moves money (`.pays`) takes a tap only once the page has kept still for a moment.
// The style sheet does the same for one that has just appeared, which also holds without scripts.

import { all, one } from "./staff.page.js";

const STILL_MS = 600;
const marks = document.documentElement.classList;
let timer;

export function unsettle() {
  clearTimeout(timer);
  marks.add("unsettled");
  timer = setTimeout(() => marks.remove("unsettled"), STILL_MS);
}

function watchDock(dock) {
  let top = Infinity;
  new ResizeObserver(() => {
    const [before, now] = [top, dock.getBoundingClientRect()];
    const wasCovered = (box) => box.bottom > before && box.top < now.bottom;
    top = now.height ? now.top : Infinity;
    if (all(".card .pays").some((button) => wasCovered(button.getBoundingClientRect()))) unsettle();
  }).observe(dock);
}

export function guardPointer() {
  // Whatever the first tap of two did, the second cannot pay.
  document.addEventListener("click", ({ detail }) => detail && unsettle(), true);
  document.addEventListener("pointerdown", () => marks.contains("unsettled") && unsettle(), true);
  document.addEventListener("close", unsettle, true);
  document.addEventListener("visibilitychange", unsettle);
  new ResizeObserver(unsettle).observe(document.body);
  watchDock(one(".dock"));
}
