// Making a change: asking first, doing it once, and saying how it went where that can be seen.

import { button, byId, el } from "./dom.js";

let busy = false;

/** Fixed to the window, and inside an open panel, which would otherwise cover it. No text hides it. */
export function tell(text = "", { failed = false } = {}) {
  const notice = byId("notice");
  (byId("detail").open ? byId("detail") : document.body).append(notice);
  notice.hidden = !text;
  notice.classList.toggle("problem", failed);
  notice.firstChild.textContent = text;
}

/** An event handler. `change` resolves to a sentence that says what it did, or to nothing. */
export const acting = (change) => async (event) => {
  event.preventDefault();
  if (busy) return;
  busy = true;
  tell();
  try {
    tell((await change()) || "");
  } catch (error) {
    tell(error.message, { failed: true });
  } finally {
    busy = false;
  }
};

/** A button, and the form that it unfolds. `fields` is called on each unfolding, and may fetch. */
export function unfolding(name, fields, submit, save) {
  const form = el("form.stack.unfolded", { hidden: true, autocomplete: "off" });
  form.onsubmit = acting(() => save(Object.fromEntries(new FormData(form))));
  const toggle = button(name, acting(async () => {
    if (form.hidden) form.replaceChildren(...(await fields()).filter(Boolean), el("button.primary", {}, submit));
    form.hidden = !form.hidden;
    toggle.ariaExpanded = String(!form.hidden);
    form.elements[0].focus();
  }));
  toggle.ariaExpanded = "false";
  return [toggle, form];
}

export function confirmed(question, answer, ...consequences) {
  const dialog = byId("confirm");
  byId("confirm-title").textContent = question;
  byId("confirm-text").replaceChildren(...consequences.flat().filter(Boolean));
  byId("confirm-yes").textContent = answer;
  dialog.returnValue = ""; // Escape would otherwise repeat the last answer
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => {
      byId("confirm-text").replaceChildren();
      resolve(dialog.returnValue === "yes");
    };
  });
}
