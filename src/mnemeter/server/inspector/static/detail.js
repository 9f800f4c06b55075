// One memory: its fields, history and relations, and the changes a person can make to it.

import { call, change } from "./api.js";
import { byId, chips, counted, el, facts, inParts, note, opener, recordItem, section, when } from "./dom.js";

const ERASING = "It goes for good, with all its versions and whatever derives only from it. This cannot be undone.";
const RETRACTING = "It will no longer be recalled. Its history stays.";
let latest = 0;
let changing = false;

/** `changed` is called with a sentence after each change. */
export async function openDetail(id, changed) {
  const turn = ++latest;
  const nodes = await describe(id, changed).catch((error) => error);
  if (turn !== latest) return;
  const failed = nodes instanceof Error;
  byId("detail-problem").textContent = failed ? nodes.message : "";
  byId("detail-body").replaceChildren(...(failed ? [] : nodes));
  if (!byId("detail").open) byId("detail").showModal();
  byId("detail-title").focus();
}

async function describe(id, changed) {
  const verbs = ["get", "history", "relations", "audit"];
  const [record, history, edges, audit] = await Promise.all(verbs.map((verb) => call(verb, { id })));
  return [
    el("div.card.stack", {}, el("p.text.lead", { dir: "auto" }, record.text), chips(record), actions(record, changed)),
    section("History, oldest first", await inParts(history, recordItem)),
    section("Relations", edges.length ? await inParts(edges, (edge) => relation(edge, id)) : note("None.")),
    section("Audit trail", await inParts(audit, auditItem)),
    section("Fields", fields(record)),
  ];
}

async function relation(edge, id) {
  const outward = edge.source === id;
  const otherId = outward ? edge.target : edge.source;
  const other = await call("get", { id: otherId }).catch(() => ({ id: otherId, text: "" }));
  return el("li", {}, note(outward ? `this → ${edge.predicate}` : `${edge.predicate} → this`), opener(other));
}

function auditItem({ action, at, actor, reason }) {
  return el("li", {}, [action, actor && ` by ${actor}`, reason && `: ${reason}`], note(when(at)));
}

function fields(record) {
  const json = (value) => Object.keys(value).length > 0 && el("pre", {}, JSON.stringify(value, null, 2));
  return facts([
    ...["id", "status", "key", "thread", "sensitivity"].map((name) => [name, record[name]]),
    ...["salience", "confidence"].map((name) => [name, record[name].toFixed(2)]),
    ...["created_at", "valid_from", "valid_until", "expires", "retired_at"].map((name) => [name, record[name] && when(record[name])]),
    ...["metadata", "payload", "provenance"].map((name) => [name, json(record[name])]),
  ]);
}

function actions(record, changed) {
  async function apply(verb, values, done) {
    if (changing) return;
    changing = true;
    try {
      const result = await change(verb, record, values);
      if (verb === "erase") byId("detail").close();
      else await openDetail(result.id, changed);
      changed(done ?? `Erased ${counted(result, "record")}.`);
    } catch (error) {
      byId("detail-problem").textContent = error.message;
    } finally {
      changing = false;
    }
  }
  const editor = correction(record, (values) => apply("supersede", values, "Corrected."));
  const correct = () => {
    editor.hidden = !editor.hidden;
    editor.elements.text.focus();
  };
  const pin = () => apply("pin", { pinned: !record.pinned }, record.pinned ? "Unpinned." : "Pinned.");
  const retract = async () => (await confirmed("Retract", RETRACTING)) && apply("retract", {}, "Retracted.");
  const erase = async () => (await confirmed("Erase", ERASING)) && apply("erase", {});
  const whileCurrent = [
    el("button", { onclick: correct }, "Correct"),
    el("button", { onclick: pin }, record.pinned ? "Unpin" : "Pin"),
    el("button", { onclick: retract }, "Retract"),
  ];
  return el("div.stack", {},
    el("div.row", {}, !record.retired_at && whileCurrent, el("button.danger", { onclick: erase }, "Erase")),
    editor);
}

function correction(record, save) {
  const text = el("textarea", { name: "text", rows: 4, required: true, value: record.text });
  const reason = el("input", { placeholder: "optional" });
  const onsubmit = (event) => {
    event.preventDefault();
    save({ text: text.value, reason: reason.value.trim() || null });
  };
  return el("form.stack", { hidden: true, onsubmit },
    el("label", {}, "Corrected text", text),
    el("label", {}, "Reason", reason),
    el("button.primary", {}, "Save as a new version"));
}

function confirmed(action, consequence) {
  const dialog = byId("confirm");
  byId("confirm-title").textContent = `${action} this memory?`;
  byId("confirm-text").textContent = consequence;
  byId("confirm-yes").textContent = `Yes, ${action.toLowerCase()}`;
  dialog.returnValue = ""; // Escape would otherwise repeat the last answer
  dialog.showModal();
  return new Promise((resolve) => (dialog.onclose = () => resolve(dialog.returnValue === "yes")));
}
