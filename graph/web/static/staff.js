// Every page works without scripts. They add local times, the guards, the inbox's keys and selection, and updates.

import { reply, watchCase } from "./staff.case.js";
import { startDeciding } from "./staff.decide.js";
import { guardPointer } from "./staff.pointer.js";
import { listenToKeys } from "./staff.keys.js";
import { list, startList } from "./staff.list.js";
import { all, FIELDS, one, showLocalTimes } from "./staff.page.js";

/** Shows the price of the accepted units, rounded up for each line as the server does. */
function showItemTotal(form) {
  const output = one("output", form);
  const getPrice = ({ dataset, value, max }) => Math.ceil((dataset.price * Math.min(value, max)) / max);
  const totalMinor = all("[data-price]", form).reduce((sum, input) => sum + getPrice(input), 0);
  output.value = (totalMinor / 10 ** output.dataset.decimals).toFixed(output.dataset.decimals);
}

showLocalTimes(document);
guardPointer();
listenToKeys();
if (list) {
  startList();
  startDeciding();
}
if (reply) watchCase();

for (const input of all("input[data-limit]")) {
  input.addEventListener("change", () => {
    input.setCustomValidity(input.files[0]?.size > Number(input.dataset.limit) ? input.dataset.tooLarge : "");
  });
}

for (const select of all("select[data-zone]")) {
  const { timeZone } = Intl.DateTimeFormat().resolvedOptions();
  if (!all("option", select).some((option) => option.value === timeZone)) continue;
  select.value = timeZone;
  if (!("thisMonth" in select.dataset)) continue;
  const now = new Date();
  select.form.last.valueAsDate = new Date(Date.UTC(now.getFullYear(), now.getMonth(), now.getDate()));
  select.form.first.valueAsDate = new Date(Date.UTC(now.getFullYear(), now.getMonth(), 1));
}

for (const button of all("[data-ticks]")) {
  button.addEventListener("click", () => all(button.dataset.ticks).forEach((box) => (box.checked = true)));
}

for (const form of all("form[data-working]")) {
  form.addEventListener("submit", () => Object.assign(one("button", form), { disabled: true, textContent: form.dataset.working }));
}

// A card has these checkboxes in several of its forms, and one choice applies to all of them.
document.addEventListener("change", ({ target }) => {
  if (!target.matches(".card :is([name=read], [name=restock])")) return;
  for (const box of all(`[name=${target.name}]`, target.closest(".card"))) box.checked = target.checked;
});

for (const type of ["input", "focusin"]) {
  document.addEventListener(type, ({ target }) => target.matches("[data-price]") && showItemTotal(target.form));
}

document.addEventListener("click", (event) => {
  const { target } = event;
  if (target.matches("dialog .close")) target.closest("dialog").close();
  if (target.dataset.copies) {
    const field = one(target.dataset.copies);
    field.select();
    navigator.clipboard?.writeText(field.value).then(() => (target.textContent = target.dataset.done));
  }
  if (target.matches(".photos img") && !(event.ctrlKey || event.metaKey)) {
    event.preventDefault();
    one("#photo span").replaceChildren(Object.assign(new Image(), { src: target.src, alt: target.alt }));
    one("#photo").showModal();
  }
  if (target.matches(".act details:not([open]) > summary")) {
    // Opened here and now, so that the very next key goes into the field.
    event.preventDefault();
    target.parentElement.open = true;
    one(FIELDS, target.parentElement).focus();
  }
});
