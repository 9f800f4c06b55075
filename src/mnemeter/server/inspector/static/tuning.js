// The weakest recent queries, and fitting the ranker to feedback.

import { acting, confirmed } from "./acting.js";
import { FRESH, go } from "./address.js";
import { call, named, session } from "./api.js";
import { bar, button, count, counted, el, figures, labelled, link, note, percent, preview, section, when } from "./dom.js";

const WEAKEST = 20;
const forTenant = (verb, values) => call(verb, values, named({ tenant: session.scope.tenant }));

export async function tuning() {
  const report = await call("recall_report", { all_users: true, limit: WEAKEST });
  const { governs } = session.rights;
  return [
    "Find the queries that went badly, say which hits helped, then tune the ranking on that feedback.",
    report.days > 0 && figures([
      [count(report.recalls), `queries in ${counted(report.days, "day")}`],
      [percent(report.empty_share), "found nothing"],
      [percent(report.weak_share), "found only weak hits"],
      [`${Math.round(report.median_seconds * 1000)} ms`, "median time"],
    ]),
    section("Weakest recent queries",
      report.weakest.length
        ? el("ol.stack", {}, report.weakest.map(weakItem))
        : note(report.days ? "No query has been logged yet." : "The query log is off, so no queries are kept."),
      governs && (report.days ? stopLogging() : startLogging())),
    section("Tune the ranking",
      el("p", {}, `Feedback was given ${counted(report.labels, "time")} here. Tuning uses that of the whole tenant, ` +
        "and is kept only if it does better on queries that it was not fitted on."),
      governs ? tuner() : note("Tuning and switching the log need a key that writes and covers the whole tenant.")),
  ];
}

function weakItem({ query, scores, at, scope }) {
  const found = scores.length ? `Best score ${Math.max(...scores).toFixed(2)}` : "Found nothing";
  const all_projects = !scope.project && session.scope.all_projects && "on";
  return el("li", {},
    link(preview(query), { ...FRESH, ...scope, all_projects, view: "search", query }),
    note(`${found}, for ${scope.user ?? "the default user"}, ${when(at)}`));
}

function startLogging() {
  const days = el("input", { type: "number", min: 1, max: 3650, value: 30, required: true });
  const onsubmit = acting(async () => {
    await forTenant("set_recall_log", { days: Number(days.value) });
    go();
    return "The log is on for every user of this tenant.";
  });
  return el("form.row", { onsubmit }, el("div.short", {}, labelled("Days to keep", days)), el("button", {}, "Turn the log on"));
}

function stopLogging() {
  return el("div", {}, button("Turn the log off", acting(async () => {
    if (!(await confirmed("Turn the log off?", "Yes, turn it off", "This erases the logged queries of every user of this tenant."))) return;
    await forTenant("set_recall_log", { days: null });
    go();
    return "The log is off and erased.";
  })));
}

function tuner() {
  const outcome = el("div.stack", { role: "status" });
  const tune = acting(async () => {
    outcome.replaceChildren(note("Tuning…"));
    const result = await forTenant("tune").finally(() => outcome.replaceChildren());
    outcome.append(...gain(result));
    outcome.scrollIntoView({ block: "nearest" });
  });
  const reset = acting(async () => {
    if (!(await confirmed("Undo all tuning?", "Yes, undo it", "Every user of this tenant gets the shipped ranking again. The feedback is kept."))) return;
    outcome.replaceChildren();
    return (await forTenant("tune", { reset: true })).reason;
  });
  return [el("div.row", {}, el("button.primary", { onclick: tune }, "Tune"), button("Undo tuning", reset)), outcome];
}

function gain({ adopted, reason, queries, before, after, recall_before, recall_after }) {
  const pair = (title, shipped, tuned) => el("div", {},
    note(`${title}: ${tuned < shipped ? "−" : "+"}${Math.abs(tuned - shipped).toFixed(3)}`),
    bar("Shipped", shipped, shipped.toFixed(3)), bar("Tuned", tuned, tuned.toFixed(3)));
  const verdict = [el("p.lead", {}, adopted ? "The tuned ranking is now in use." : "Nothing was changed."), el("p", {}, reason)];
  if (!queries) return verdict;
  return [...verdict,
    pair("Helpful memories come first (nDCG@10)", before, after),
    pair("Share of them in the first ten (recall@10)", recall_before, recall_after)];
}
