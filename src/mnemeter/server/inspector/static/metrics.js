// The metrics view: each figure as a chart, with a line on how to read it.

import { call } from "./api.js";
import { bar, count, counted, el, figures, note, opener, percent, section, when } from "./dom.js";

const TOTALS = {
  total_records: "records",
  active_records: "active",
  pinned_records: "pinned",
  total_audit_entries: "audit entries",
  total_recalls: "recalls",
  tokens_stored: "tokens, estimated",
};
const SHARES = [
  ["avg_salience", "Average salience", "mean", "Falls as memories fade or are retired, and rises when they are reinforced."],
  ["avg_confidence", "Average confidence", "mean", "How sure the writers were. It does not show whether they were right."],
  ["memory_growth_rate", "Growth", "last 24 hours", "The share of records that are new. If it stays high, look for noisy capture."],
  ["retrieval_usefulness", "Retrieval usefulness", "reinforcements", "Their share of audit entries. It shows feedback given, not the quality of recall."],
  ["revision_rate", "Revision rate", "revisions", "Their share of audit entries. High means that facts often change or are disputed."],
  ["competence_success_rate", "Skill success", "mean", "How often skills worked when used. Also 0 when none has an outcome."],
];

export async function metrics() {
  const found = await call("metrics");
  const share = ([name, title, label, reading]) =>
    chart(title, reading, bar(label, found[name], percent(found[name])));
  const runs = found.plan_reuse_frequency;
  return [
    `As of ${when(found.collected_at)}. These describe the store; mnemeter eval measures recall.`,
    figures(Object.entries(TOTALS).map(([name, label]) => [count(found[name]), label])),
    el("div.charts", {},
      chart("Records by type", "What the store is made of, retired records included.", counts(found.records_by_type)),
      chart("Salience", "Records in each band. The lowest holds the faded and the retired.", counts(found.salience_distribution)),
      chart("Plan reuse", "Mean runs of a plan, on a scale to 10. Above 1, plans are being reused.", bar("runs", runs / 10, runs.toFixed(1))),
      SHARES.map(share)),
    chart("Most reinforced", "The memories most often reinforced. Being recalled or marked helpful does not count.", reinforced(found.most_accessed)),
  ];
}

const chart = (title, reading, bars) => section(title, el("div", {}, bars), note(reading));

function counts(byName) {
  const most = Math.max(...Object.values(byName));
  return Object.entries(byName).map(([name, number]) => bar(name, number / most, count(number)));
}

function reinforced(records) {
  if (!records.length) return "None yet.";
  const item = (record) => el("li", {}, opener(record), note(counted(record.access_count, "time")));
  return el("ol.stack", {}, records.map(item));
}
