// The changes that a person can make. Each is offered only where the key and the record allow it.

import { acting, confirmed, unfolding } from "./acting.js";
import { go } from "./address.js";
import { call, home, mayChange, mayWrite, session } from "./api.js";
import { button, counted, el, labelled, note, preview } from "./dom.js";

const LEVELS = ["public", "low", "medium", "high", "hyper"];
const CANDIDATES = 50;
const MOST_QUOTED = 3;

const option = (text, value = text) => el("option", { value }, text);
const textField = (label, value = "") => labelled(label, el("textarea", { name: "text", rows: 3, required: true, value }));
const reasonField = () => labelled("Reason", el("input", { name: "reason", placeholder: "optional" }));
const checkbox = (label, name) => el("label.check", {}, el("input", { type: "checkbox", name }), label);

export function adding() {
  const { all_projects, ...scope } = session.scope;
  if (!mayWrite(scope)) return null;
  const levels = LEVELS.slice(0, LEVELS.indexOf(scope.max_sensitivity ?? session.rights.max_sensitivity) + 1);
  const sensitivity = () => Object.assign(el("select", { name: "sensitivity" }, levels.map((level) => option(level))), { value: levels[1] ?? levels[0] });
  const fields = () => [
    textField("What to remember"),
    labelled("Sensitivity", sensitivity()),
    checkbox("Pin it, so that it stays in the profile", "pinned"),
    note(`It is saved for ${scope.user ?? "the default user"}, ${scope.project ? `in project ${scope.project}` : "in no project, so every project sees it"}.`),
  ];
  return el("div.row", {}, unfolding("Add a memory", fields, "Save", async ({ pinned, ...values }) => {
    const { id } = await call("remember", { ...values, pinned: Boolean(pinned) }, scope);
    go({ memory: id });
    return "Saved.";
  }));
}

/** `changed` holds what has replaced the record. */
export function actions(record, changed) {
  if (!mayChange(record)) return session.rights.write && note("This key may read this memory, but not change it.");
  const memory = !record.retired_at && record.type !== "document";
  const revisable = memory && record.type !== "episodic";
  const pin = () => apply("pin", record, { pinned: !record.pinned }, record.pinned ? "Unpinned." : "Pinned.");
  const restore = () => apply("mark_outdated", record, { outdated: false }, "Marked current.");
  return el("div.row", {},
    revisable && correcting(record),
    memory && changed.length > 0 && button("Mark current", acting(restore)),
    memory && !changed.some(({ how }) => how === "marked") && outdating(record),
    memory && [button(record.pinned ? "Unpin" : "Pin", acting(pin)), ...tagging(record)],
    revisable && button("Retract", acting(() => retract(record))),
    el("button.danger", { onclick: acting(() => erase(record)) }, "Erase"));
}

async function apply(verb, record, values, done) {
  // An agent may have replaced it while the panel was open.
  const { retired_at, status } = await call("get", { id: record.id }, home(record));
  if (retired_at) {
    go();
    throw new Error(`Nothing was changed: this memory was ${status} in the meantime.`);
  }
  const { id } = await call(verb, { id: record.id, ...values }, home(record));
  go({ memory: id }, { replace: true });
  return done;
}

/** Only a person can tell whether a payload still agrees with a new text, so the form makes them say. */
function correcting(record) {
  const fields = () => {
    const choice = el("select", { name: "keep", required: true },
      option("Choose…", ""), option("Save them as shown above", "yes"), option("Drop them", "no"));
    const value = JSON.stringify(record.payload, null, 2);
    const payload = el("textarea.code", { name: "payload", rows: 6, value, oninput: () => (choice.value = "yes") });
    const structured = [labelled("Structured fields (JSON)", payload), labelled("These fields must agree with the new text", choice)];
    return [textField("Corrected text", record.text), ...(value === "{}" ? [] : structured), reasonField()];
  };
  return unfolding("Correct", fields, "Save as a new version", ({ text, reason, keep, payload }) =>
    apply("supersede", record, { text, reason, payload: keep === "yes" ? parsed(payload) : {} }, "Corrected."));
}

function parsed(json) {
  try {
    return JSON.parse(json) ?? {};
  } catch (error) {
    throw new Error(`The structured fields are not valid JSON; fix them or drop them. ${error.message}`);
  }
}

function outdating(record) {
  const fields = async () => {
    const { items } = await call("list", { limit: CANDIDATES }, home(record));
    const others = items.filter((other) => other.id !== record.id && mayChange(other));
    const by = el("select", { name: "by" }, option("Nothing", ""), others.map(({ id, text }) => option(text.slice(0, 80), id)));
    return [labelled("Replaced by", by), reasonField(), note("It leaves the profile, and searches show it as outdated.")];
  };
  return unfolding("Mark outdated", fields, "Save the mark", ({ by, reason }) =>
    apply("mark_outdated", record, { by: by || null, reason }, "Marked outdated."));
}

function tagging(record) {
  const fields = () => [labelled("Tags, one to a line", el("textarea", { name: "tags", rows: 3, value: record.tags.join("\n") }))];
  return unfolding("Tags", fields, "Save the tags", ({ tags }) =>
    apply("annotate", record, { tags: tags.split("\n").map((tag) => tag.trim()).filter(Boolean) }, "Tags saved."));
}

async function retract(record) {
  const sure = await confirmed("Retract this memory?", "Yes, retract", "It will no longer be recalled. Its history stays.");
  return sure && apply("retract", record, {}, "Retracted.");
}

async function erase(record) {
  const versions = await call("history", { id: record.id });
  const current = versions.filter(({ id, retired_at }) => !retired_at && id !== record.id);
  const sources = checkbox("Also erase the turns that it came from", "sources");
  const sure = await confirmed(versions.length > 1 ? `Erase all ${versions.length} versions?` : "Erase this memory?", "Yes, erase",
    current.length > 0 && el("p.danger", {}, "This also erases the current version:"),
    current.slice(0, MOST_QUOTED).map(({ text }) => el("p.text.passage", { dir: "auto" }, preview(text))),
    el("p", {}, "Whatever derives only from it goes too. This cannot be undone."),
    !["episodic", "document"].includes(record.type) && sources);
  if (!sure) return;
  const erased = await call("erase", { id: record.id, sources: sources.firstChild.checked }, home(record));
  go({ memory: null }, { replace: true });
  return `Erased ${counted(erased, "record")}.`;
}
