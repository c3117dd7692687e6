// Keeping a case's page current. The reply's draft is never touched, nor is a part that someone is working in.

import { all, FIELDS, isEdited, one, showLocalTimes } from "./staff.page.js";
import { unsettle } from "./staff.pointer.js";

const POLL_MS = 3000;

export const reply = one("#reply");
let latestTurn = reply?.elements.seen.value;
let interruptedDraft = false;

const isInUse = (part) => Boolean(one("details[open], .pays:focus", part)) || all(FIELDS, part).some(isEdited);

async function get(url, accept) {
  const response = await fetch(url, { headers: { Accept: accept }, signal: AbortSignal.timeout(10 * POLL_MS) });
  if (!response.ok) throw new Error(response.statusText);
  return response;
}

function markRead() {
  reply.elements.seen.value = latestTurn;
  one("#wrote").hidden = true;
}

function show(fresh) {
  const parts = all("[data-live]");
  const free = parts.filter((part) => !isInUse(part));
  const freshReply = one("#reply", fresh);
  showLocalTimes(fresh);
  for (const part of free) {
    const next = fresh.getElementById(part.id);
    if (next.innerHTML === part.innerHTML) continue;
    part.replaceWith(next);
    unsettle();
  }
  // With the old mark, the parts that were in use are tried again.
  if (free.length === parts.length) reply.dataset.mark = freshReply.dataset.mark;
  if (freshReply.elements.seen.value === latestTurn) return;
  latestTurn = freshReply.elements.seen.value;
  interruptedDraft = Boolean(reply.elements.message.value);
  one("#wrote").hidden = false;
}

async function refresh() {
  const { mark } = await (await get(`${reply.dataset.case}/mark`, "application/json")).json();
  if (mark === reply.dataset.mark) return;
  const html = await (await get(reply.dataset.case, "text/html")).text();
  show(new DOMParser().parseFromString(html, "text/html"));
}

async function poll() {
  if (!document.hidden) one("#behind").hidden = await refresh().then(() => true, () => false);
  setTimeout(poll, POLL_MS);
}

export function watchCase() {
  one("#wrote button").addEventListener("click", markRead);
  // A draft begun after a message appeared answers it. One that was under way may not, so its writer has to say.
  reply.elements.message.addEventListener("input", () => interruptedDraft || markRead());
  setTimeout(poll, POLL_MS);
}
