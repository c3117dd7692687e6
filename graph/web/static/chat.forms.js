// Posts a form without leaving the page, so that a refusal keeps all that was filled in, files included.

export const notice = document.getElementById("notice");
export const parse = async (response) => new DOMParser().parseFromString(await response.text(), "text/html");

export function fieldsOf(form, button) {
  const fields = new FormData(form);
  if (button?.name) fields.set(button.name, button.value);
  return form.enctype === "multipart/form-data" ? fields : new URLSearchParams(fields);
}

// Resolves to the page that came back, if one did. The notice says what went wrong.
export async function post(form, body) {
  notice.textContent = "";
  if (body.getAll("photos").reduce((bytes, file) => bytes + file.size, 0) > Number(notice.dataset.maxBytes)) {
    notice.textContent = notice.dataset.tooLarge;
    return { ok: false };
  }
  try {
    const response = await fetch(form.action, { method: "POST", body });
    const page = await parse(response);
    notice.textContent = page.getElementById("notice").textContent;
    return { ok: response.ok, url: response.url, page };
  } catch {
    notice.textContent = notice.dataset.offline;
    return { ok: false };
  }
}
