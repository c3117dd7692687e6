// The inbox's list: keeping it current, and moving about in it. Only a key or a click moves the focus to another card.

import { all, FIELDS, isEdited, isField, one, pauseKeys, say, showLocalTimes, unsay } from "./staff.page.js";
import { unsettle } from "./staff.pointer.js";

const POLL_MS = 3000;
const MAX_DECIDED_KEPT = 100;
const BEING_PAID = ["approved", "sending", "pending", "unknown"];

export const list = one("#inbox");
export const words = list?.dataset;
export const undecided = () => all(".card:not(.decided)", list);
export const picked = () => undecided().filter((card) => one(".pick", card).checked);
export const isBusy = (card) => card.getAttribute("aria-busy") === "true";
const isBeingEdited = (card) => !isBusy(card) && all(`details[open] ${FIELDS}`, card).some(isEdited);
const lastDrawn = {};
let lastTrouble;

// A card keeps its place whatever happens to it, and new ones go last.
export function place(html) {
  const template = document.createElement("template");
  template.innerHTML = html;
  const fresh = template.content.firstElementChild;
  const old = document.getElementById(fresh.id);
  if (!old) return fresh.matches(".decided") || list.append(fresh);
  const newer = Number(fresh.dataset.version) - Number(old.dataset.version);
  if (newer < 0 || (newer === 0 && fresh.dataset.mark === old.dataset.mark)) return;
  if (!isBeingEdited(old)) return replace(old, fresh);
  // The writer keeps their field. It carries the old version, so the server will refuse it.
  const news = one(".outcome", fresh)?.textContent.replace(/\s+/g, " ").trim() ?? words.changed;
  if (old.dataset.news !== news) say(`${old.getAttribute("aria-label")}: ${news}`, { bad: true });
  old.dataset.news = news;
}

function replace(old, fresh) {
  const focused = old.contains(document.activeElement) && document.activeElement;
  fresh.style[fresh.matches(".decided") ? "height" : "minHeight"] = `${old.getBoundingClientRect().height}px`;
  showLocalTimes(fresh);
  old.replaceWith(fresh);
  if (!focused) return;
  fresh.focus({ preventScroll: true });
  // The keys that are on their way were meant for what the card said before.
  const isOwnQuestion = isBusy(old) && one(".ask[open]", old) && fresh.dataset.version === old.dataset.version;
  if (isField(focused) || (one(".approve", fresh) && !isOwnQuestion)) pauseKeys();
}

export function showTools() {
  one("#bulk").hidden = !picked().length;
  one("#bulk .picked").textContent = picked().length;
  one("#tidy").disabled = !one(".decided", list);
}

export function step(direction) {
  const cards = direction > 0 ? all(".card", list) : all(".card", list).reverse();
  const from = cards.indexOf(document.activeElement.closest(".card"));
  const isOpen = (card) => !card.matches(".decided") && !isBusy(card);
  const card = (from < 0 ? undecided() : cards.slice(from + 1)).find(isOpen);
  (card ?? cards[from])?.focus({ preventScroll: true });
  card?.scrollIntoView({ block: "nearest" });
  unsettle();
}

function remove(cards) {
  for (const card of cards) card.remove();
  unsettle();
  showTools();
}

export function tidy() {
  if (document.activeElement.closest(".decided")) step(1);
  remove(all(".decided", list));
}

const tidyUnasked = () => remove(all(".decided", list).filter((card) => !card.contains(document.activeElement)));

function show({ cards, ages, counts, above, below, next_after: nextAfter }) {
  for (const html of cards) place(html);
  for (const [id, html] of Object.entries({ above, below })) {
    if (html === lastDrawn[id]) continue;
    one(`#${id}`).innerHTML = lastDrawn[id] = html;
    showLocalTimes(one(`#${id}`));
  }
  for (const card of undecided()) if (ages[card.id]) one(".age", card).textContent = ages[card.id];
  for (const count of all("[data-count]")) count.textContent = counts[count.dataset.count];
  document.title = document.title.replace(/^(\(\S+\) )?/, counts.waiting === "0" ? "" : `(${counts.waiting}) `);
  const search = new URLSearchParams({ after: nextAfter, whose: words.whose });
  Object.assign(one("#next"), { hidden: !nextAfter, search });
  if (all(".decided", list).length > MAX_DECIDED_KEPT && !list.matches(":hover")) tidyUnasked();
  showTools();
}

/** Returns what went wrong, if anything did. */
async function refresh() {
  const beingPaid = all(".decided", list).filter((card) => BEING_PAID.includes(card.dataset.status));
  const shown = [...undecided(), ...beingPaid.slice(-MAX_DECIDED_KEPT)].map(
    ({ id, dataset }) => `${id}.${dataset.version}.${dataset.mark}`,
  );
  const query = new URLSearchParams({ after: words.after, whose: words.whose, shown });
  const response = await fetch(`/inbox/changes?${query}`, {
    headers: { Accept: "application/json" },
    signal: AbortSignal.timeout(10 * POLL_MS),
  });
  if (response.status === 401) return words.signedOut;
  const answer = await response.json();
  return response.ok ? show(answer) : (answer.detail ?? words.offline);
}

async function poll() {
  const trouble = await refresh().catch(() => words.offline);
  if (trouble) say(trouble, { bad: true });
  else unsay(lastTrouble);
  lastTrouble = trouble;
  one("#below").classList.toggle("stale", Boolean(trouble));
  setTimeout(poll, POLL_MS);
}

export function startList() {
  list.addEventListener("change", showTools);
  document.addEventListener("visibilitychange", () => document.hidden && tidyUnasked());
  one("#tidy").addEventListener("click", tidy);
  one("#toast").addEventListener("click", () => say(""));
  one("#show-help").addEventListener("click", () => one("#help").showModal());
  setTimeout(poll, POLL_MS);
}
