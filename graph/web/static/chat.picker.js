// The guided request.

import { fieldsOf, post } from "./chat.forms.js";

const form = document.getElementById("picker");
const button = document.querySelector(".continue");

// "Everything" and single items exclude each other.
form?.addEventListener("change", ({ target }) => {
  const other = { item: "everything", everything: "item" }[target.name];
  if (other && target.checked) form.querySelectorAll(`[name=${other}]`).forEach((box) => (box.checked = false));
});

form?.addEventListener("submit", async (event) => {
  event.preventDefault();
  if (form.ariaBusy) return;
  const label = button.textContent;
  [form.ariaBusy, button.textContent] = ["true", button.dataset.busy];
  const { ok, url } = await post(form, fieldsOf(form));
  if (ok) location.replace(url);
  else [form.ariaBusy, button.textContent] = [null, label];
});
