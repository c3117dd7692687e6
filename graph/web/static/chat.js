// Sends the conversation's forms, and asks for news. The server renders everything.

import { fieldsOf, parse, post } from "./chat.forms.js";

const POLL_MS = 2000;
const POLL_TIMEOUT_MS = 15000;
const main = document.querySelector("main");
const lines = document.getElementById("lines");
const composer = document.getElementById("composer");
const box = composer.elements.message;
const sending = new Set();
let sent = 0;

// Leaves unchanged nodes alone, so that focus stays put and a screen reader reads only what is new.
// Nodes with an id are matched by it, and the others by their place.
function patch(region, fresh) {
  const after = [...fresh.children];
  for (const node of [...region.children]) if (node.id && !after.some(({ id }) => id === node.id)) node.remove();
  after.forEach((node, index) => {
    const here = region.children[index] ?? null;
    const old = node.id ? region.children.namedItem(node.id) : here && !here.id && here;
    if (old !== here) region.insertBefore(old || node, here);
    else if (!old) region.append(node);
    if (old) update(old, node);
  });
  [...region.children].slice(after.length).forEach((node) => node.remove());
}

// What is `data-kept` may be half filled, so it is never replaced.
function update(old, node) {
  if ("kept" in node.dataset) {
    if (node.open) old.open = true;
  } else if ("parts" in node.dataset) {
    old.className = node.className;
    patch(old, node);
  } else if (!old.isEqualNode(node)) old.replaceWith(node);
}

function show(page) {
  const version = page?.querySelector("main[data-version]")?.dataset.version;
  if (!version) return false;
  const said = lines.lastElementChild;
  for (const region of document.querySelectorAll("[data-live]")) patch(region, page.getElementById(region.id));
  main.dataset.version = version;
  const isFilling = main.contains(document.activeElement) && document.activeElement.matches("input");
  if (lines.lastElementChild !== said && !isFilling) main.scrollTop = 0; // the column is reversed, so 0 is its end
  return true;
}

function echo(message) {
  const added = [Object.assign(document.createElement("p"), { className: "line customer", textContent: message })];
  if (!document.getElementById("with-staff")) {
    added.push(document.getElementById("typing").content.firstElementChild.cloneNode(true));
  }
  lines.querySelector(".typing")?.remove();
  lines.append(...added);
  main.scrollTop = 0;
  return added;
}

async function submit(form, button) {
  const body = fieldsOf(form, button);
  const draft = form === composer ? box.value : "";
  const echoed = body.has("message") ? echo(body.get("message")) : [];
  if (draft) box.value = "";
  const { ok, page } = await post(form, body);
  if (ok && form !== composer) {
    form.reset();
    form.closest("details")?.removeAttribute("open");
  }
  if (!show(page)) echoed.forEach((node) => node.remove());
  if (!ok && draft) box.value = [draft, box.value].filter(Boolean).join("\n");
}

async function poll() {
  const before = sent;
  try {
    if (sending.size || document.hidden) return;
    const address = `${main.dataset.home}&seen=${main.dataset.version}`;
    const response = await fetch(address, { signal: AbortSignal.timeout?.(POLL_TIMEOUT_MS) });
    if (response.status === 404) return location.reload(); // the link has expired, and its page says so
    const page = response.status === 200 && (await parse(response));
    if (page && sent === before) show(page); // an answer from before the latest submission is out of date
  } catch {
    // The next poll tries again.
  } finally {
    setTimeout(poll, POLL_MS);
  }
}

// A form waits only for itself, so a tap on Withdraw is not lost while a message is being answered.
document.addEventListener("submit", async (event) => {
  const form = event.target;
  if (form.method === "get") return;
  event.preventDefault();
  const key = form === composer ? Symbol() : form;
  if (sending.has(key)) return;
  sent += 1;
  document.body.classList.toggle("sending", sending.add(key).size > 0);
  form.classList.toggle("busy", form !== composer);
  await submit(form, event.submitter);
  form.classList.remove("busy");
  sending.delete(key);
  document.body.classList.toggle("sending", sending.size > 0);
});

// The second half of a double click could land on a button that the first half brought up.
document.addEventListener("click", (event) => {
  if (event.detail > 1 && event.target.closest("button")) event.preventDefault();
});

box.addEventListener("keydown", (event) => {
  // Enter also picks a candidate in a Chinese input method, which Safari reports only as key code 229.
  if (event.key !== "Enter" || event.shiftKey || event.isComposing || event.keyCode === 229) return;
  event.preventDefault();
  if (box.value.trim()) composer.querySelector("button").click();
});

setTimeout(poll, POLL_MS);
