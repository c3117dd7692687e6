// What the other modules share: finding elements, times, the toast, and pausing the keys.

const TOAST_MS = 6000;
const clock = new Intl.DateTimeFormat(document.documentElement.lang, { dateStyle: "medium", timeStyle: "short" });
let toastTimer;

export const one = (selector, within = document) => within.querySelector(selector);
export const all = (selector, within = document) => [...within.querySelectorAll(selector)];
export const isField = (element) => element.matches("input:not([type=checkbox]), textarea, select");
export const FIELDS = "label :is(input:not([type=checkbox]), textarea)";
export const isEdited = (field) => field.value !== field.defaultValue || field === document.activeElement;
export const listItem = (textContent) => Object.assign(document.createElement("li"), { textContent });

export function showLocalTimes(within) {
  for (const time of all("time", within)) {
    time.title = time.textContent;
    time.textContent = clock.format(new Date(time.dateTime));
  }
}

export function say(message, { bad = false } = {}) {
  clearTimeout(toastTimer);
  one("#toast").textContent = message;
  one("#toast").classList.toggle("bad", bad);
  if (!bad) toastTimer = setTimeout(say, TOAST_MS, "");
}

export function unsay(message) {
  if (one("#toast").textContent === message) say("");
}

// No timer ends a pause, since a writer may stop to think for any length of time.
export const keysArePaused = () => !one("#paused").hidden;

export function pauseKeys(paused = true) {
  one("#paused").hidden = !paused;
}
