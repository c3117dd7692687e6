// Shortcuts, and telling them from words. The first key that is no shortcut, or that cannot do its job, shows that
// someone is writing into a field that is not there. From then until Esc or a click, no key does anything.

import { confirmBulk } from "./staff.decide.js";
import { isBusy, list, step, tidy, words } from "./staff.list.js";
import { all, FIELDS, isField, keysArePaused, one, pauseKeys, say, unsay } from "./staff.page.js";

const INPUT_METHOD = 229;
const WRITING_KEYS = ["Backspace", "Dead", "Process", "Unidentified"];

const isComposed = (event) => event.isComposing || event.keyCode === INPUT_METHOD;
const isWriting = (event) => isComposed(event) || [...event.key].length === 1 || WRITING_KEYS.includes(event.key);

function search() {
  if (one("input[type=search]")) one("input[type=search]").select();
  else location.assign("/search");
}

function unfold(details) {
  details.open = true;
  one(FIELDS, details).focus();
}

// `a` only moves to the button. Paying takes Enter as well, with no other key between.
function arm(button) {
  button.focus();
  say(words.armed);
  button.addEventListener("blur", () => unsay(words.armed), { once: true });
}

const press = (element) => element.click();
const LIST_KEYS = { j: () => step(1), k: () => step(-1), c: () => tidy(), "?": () => one("#help").showModal() };
const BULK_KEYS = { A: "approve", R: "reject" };
const CARD_KEYS = {
  a: [".act:not(:has([open])) .approve", arm],
  l: [".lower", unfold],
  r: [".reject", unfold],
  x: [".pick", press],
  o: [".case", press],
};

/** What the key would do here and now, if anything. */
function shortcut(event, card) {
  const { key, target } = event;
  if (isComposed(event) || target.matches(".pays") || one("dialog[open]")) return null;
  if (key === "/" && one("nav")) return search;
  if (!list) return null;
  if (key in BULK_KEYS) return one(".pick:checked", list) && (() => confirmBulk(BULK_KEYS[key]));
  if (!(key in CARD_KEYS)) return LIST_KEYS[key];
  const [selector, act] = CARD_KEYS[key];
  const element = card && !isBusy(card) && one(selector, card);
  return element && (() => act(element));
}

function backOut(card) {
  if (keysArePaused()) return pauseKeys(false);
  if (one("dialog[open]")) return;
  for (const details of card ? all("details", card) : []) details.open = false;
  card?.focus();
  say("");
}

function onKey(event) {
  const { key, target } = event;
  const card = target.closest(".card");
  if (key === "Escape" && !isComposed(event)) return backOut(card);
  // Safari ends a composition before it reports the Enter that ended it.
  const isAccident = event.repeat || (isComposed(event) && !event.isComposing);
  if (key === "Enter" && isAccident && !target.matches("textarea")) return event.preventDefault();
  if (isField(target) || event.ctrlKey || event.metaKey || event.altKey) return;
  if (keysArePaused()) return (isWriting(event) || key === "Enter") && event.preventDefault();
  if (!isWriting(event) || (key === " " && !target.matches(".pays"))) return;
  const act = shortcut(event, card);
  if (!(act || list || one(".pays"))) return;
  event.preventDefault();
  if (act) return act();
  if (target.matches(".pays")) (card ?? target.closest("dialog, main")).focus();
  pauseKeys();
}

function onSubmit(event) {
  // Someone who has opened the form for a lower amount, or for a no, must not pay in full by mistake.
  const isSetAside = event.target.matches(".act:has([open]) > form");
  if (!(isSetAside || (keysArePaused() && one(".pays", event.target)))) return;
  event.preventDefault();
  event.stopPropagation();
}

export function listenToKeys() {
  document.addEventListener("keydown", onKey);
  document.addEventListener("submit", onSubmit, true);
  // Enter in a field makes a click too, which has no count.
  document.addEventListener("click", ({ detail }) => detail && pauseKeys(false), true);
}
