// Sending the inbox's decisions, one card's or a selection's.

import { isBusy, list, picked, place, showTools, step, undecided, words } from "./staff.list.js";
import { all, listItem, one, say, unsay } from "./staff.page.js";

async function send(cards, url, body) {
  for (const card of cards) {
    card.setAttribute("aria-busy", "true");
    one(".refusal", card).textContent = "";
  }
  try {
    // `keepalive` lets the request out even if the page is left at once.
    const response = await fetch(url, { method: "POST", body, headers: { Accept: "application/json" }, keepalive: true });
    const answer = await response.json();
    for (const html of answer.cards ?? []) place(html);
    return { ...answer, ok: response.ok, detail: response.status === 401 ? words.signedOut : answer.detail };
  } catch {
    return { ok: false, detail: words.unanswered };
  } finally {
    for (const card of cards) card.removeAttribute("aria-busy");
    showTools();
  }
}

// The next decision takes the toast, so the card has to say it too.
function explain(id, why) {
  const card = document.getElementById(id);
  if (card) one(".refusal", card).textContent = why;
}

async function decide(event) {
  event.preventDefault();
  const [form, card] = [event.target, event.target.closest(".card")];
  if (isBusy(card)) return;
  const byKeyboard = Boolean(one("button:focus-visible, input:focus", card));
  // The focus moves now. If it waited for the answer, it would move in the middle of whatever is typed next.
  card.focus({ preventScroll: true });
  if (byKeyboard) step(1);
  one(".pick", card).checked = false;
  const { ok, detail, trouble } = await send([card], form.action, new URLSearchParams(new FormData(form)));
  say(detail, { bad: !ok || trouble });
  if (!ok) explain(card.id, detail);
}

function totals(cards) {
  const sums = new Map();
  for (const { dataset } of cards) {
    const sum = sums.get(dataset.currency) ?? { minor: 0, places: Number(dataset.decimals) };
    sums.set(dataset.currency, { ...sum, minor: sum.minor + Number(dataset.minor) });
  }
  return [...sums].map(([currency, { minor, places }]) =>
    (minor / 10 ** places).toLocaleString("zh", { style: "currency", currency, minimumFractionDigits: places }),
  );
}

export function confirmBulk(verdict) {
  const [cards, dialog] = [picked(), one(`#bulk-${verdict}`)];
  // Taken with the list that the dialog shows, since the cards behind it go on changing.
  const shown = cards.map((card) =>
    [card.id, card.dataset.version, card.dataset.minor, one("[name=read]:checked", card)?.value ?? ""].join("."),
  );
  one(".total", dialog).textContent = totals(cards).join(" + ");
  const line = (card) => [card.getAttribute("aria-label"), verdict === "approve" && card.dataset.note].filter(Boolean).join(" · ");
  one("ul", dialog).replaceChildren(...cards.map((card) => listItem(line(card))));
  one("form", dialog).onsubmit = (event) => {
    event.preventDefault();
    dialog.close();
    decideAll(cards, event.target.action, new URLSearchParams([...new FormData(event.target), ["refunds", shown]]));
    event.target.reset();
  };
  dialog.showModal();
}

async function decideAll(cards, url, body) {
  pickAll(false);
  say(words.working);
  const { ok, detail, left = [] } = await send(cards, url, body);
  if (!left.length) return say(detail, { bad: !ok });
  unsay(words.working);
  one("#report b").textContent = detail;
  one("#report ul").replaceChildren(...left.map(({ line }) => listItem(line)));
  one("#report").hidden = false;
  for (const { id, refusal } of left) explain(id, refusal);
}

function pickAll(checked) {
  for (const box of all(".pick", list)) box.checked = checked && !isBusy(box.closest(".card"));
  showTools();
}

export function startDeciding() {
  list.addEventListener("submit", decide);
  one("#pick-all").addEventListener("click", () => pickAll(picked().length < undecided().length));
  one("#report button").addEventListener("click", () => (one("#report").hidden = true));
  for (const button of all("#bulk button")) {
    button.addEventListener("click", () => (button.value ? confirmBulk(button.value) : pickAll(false)));
  }
}
