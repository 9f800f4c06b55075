// The panel for one memory: its text, versions, relations, audit trail and fields.

import { tell } from "./acting.js";
import { go } from "./address.js";
import { call, changes } from "./api.js";
import { byId, chips, el, facts, inParts, note, opener, recordItem, section, threadLink, when } from "./dom.js";
import { actions } from "./editing.js";
import { outdatedNote } from "./people.js";

const LONG_TEXT = 20000;
/** The audit trail keeps Membrane's names, in which a retraction is a "delete". */
const ACTIONS = {
  create: "Stored", revise: "Corrected or disputed", delete: "Retracted", merge: "Merged", fork: "Given a variant",
  pin: "Pinned", unpin: "Unpinned", reinforce: "Reinforced", decay: "Penalised", annotate: "Tags or metadata changed",
  outdated: "Marked outdated", current: "Marked current",
};
const panel = byId("detail");
let latest = 0;
let shown = null;

/** With no id, closes the panel. */
export async function showDetail(id) {
  const turn = ++latest;
  if (!id) return panel.close();
  const nodes = await describe(id).catch((error) => error);
  if (turn !== latest) return;
  if (nodes instanceof Error) {
    go({ memory: null }, { replace: true, redraw: false });
    return tell(nodes.message, { failed: true });
  }
  shown = id;
  byId("detail-body").replaceChildren(...nodes.filter(Boolean));
  if (!panel.open) panel.showModal();
  panel.append(byId("notice"));
  byId("detail-title").focus();
}

// The close event comes too late to tell a person's closing from the page's own.
panel.oncancel = panel.querySelector("form").onsubmit = () => go({ memory: null }, { redraw: false });
panel.onclose = () => {
  if (panel.open) return;
  byId("detail-body").replaceChildren(); // what was erased must not linger
  document.body.append(byId("notice"));
  if (document.activeElement !== document.body && !panel.contains(document.activeElement)) return;
  // A change redraws the view, and with it the button that the focus would have gone back to.
  ([...byId("view").querySelectorAll(".open")].find(({ value }) => value === shown) ?? byId("view")).focus();
};

async function describe(id) {
  const calls = ["get", "history", "relations", "audit"].map((verb) => call(verb, { id }));
  const [changed, record, history, edges, audit] = await Promise.all([changes([id]), ...calls]);
  const isDocument = record.type === "document";
  const text = record.text.length > LONG_TEXT
    ? await inParts(record.text.match(new RegExp(`.{1,${LONG_TEXT}}`, "gsu")), (part) => el("li.text", { dir: "auto" }, part), 1)
    : el(isDocument ? "p.text" : "p.text.lead", { dir: "auto" }, record.text);
  return [
    el("div.card.stack", {},
      isDocument ? el("p.lead", { dir: "auto" }, record.metadata.name) : text,
      el("div.row.small", {}, chips(record, changed.length && !record.retired_at && "outdated"), !record.retired_at && threadLink(record)),
      changed.map(outdatedNote),
      actions(record, changed)),
    isDocument && section("Text", text),
    history.length > 1 && section("Versions, oldest first", await inParts(history, recordItem)),
    edges.length > 0 && section("Relations", await inParts(edges, (edge) => relation(edge, id))),
    section("Audit trail", await inParts(audit, auditItem)),
    section("Fields", fields(record)),
  ];
}

async function relation(edge, id) {
  const outward = edge.source === id;
  const otherId = outward ? edge.target : edge.source;
  const other = await call("get", { id: otherId }).catch(() => ({ id: otherId, text: "" }));
  const predicate = edge.predicate.replaceAll("_", " ");
  return el("li", {}, note(outward ? `this → ${predicate}` : `${predicate} → this`), opener(other));
}

function auditItem({ action, at, actor, reason }) {
  return el("li", {}, [ACTIONS[action] ?? action, actor && ` by ${actor}`, reason && `: ${reason}`], note(when(at)));
}

function fields(record) {
  const json = (value) => Object.keys(value).length > 0 && el("pre", {}, JSON.stringify(value, null, 2));
  return facts([
    ...["id", "type", "status", "key", "thread", "sensitivity"].map((name) => [name, record[name]]),
    ...["salience", "confidence"].map((name) => [name, record[name].toFixed(2)]),
    ...["created_at", "valid_from", "valid_until", "expires", "retired_at"].map((name) => [name, record[name] && when(record[name])]),
    ...["metadata", "payload", "provenance"].map((name) => [name, json(record[name])]),
  ]);
}
