// Search, context and browse. Each view resolves to a status line and the nodes to show.

import { call } from "./api.js";
import { bar, chips, count, counted, el, facts, inParts, opener, recordItem, section } from "./dom.js";

const PAGE_SIZE = 50;
const LIFT = "lift_";

export async function search({ query, k }) {
  if (!query.trim()) return ["Ask a question to see which memories it recalls, and why."];
  const hits = await call("recall", { query, k: Number(k) });
  if (!hits.length) return ["Nothing was recalled. Check the scope, or look under Browse."];
  const longest = Math.max(...hits.flatMap(lifts).map(([, lift]) => Math.abs(lift)));
  return [
    `${counted(hits.length, "hit")}. The score estimates the chance that a hit is evidence. ` +
      "Bars show what lifted or lowered it, in logits.",
    el("ol.stack", {}, hits.map((hit) => hitItem(hit, longest))),
  ];
}

function lifts(hit) {
  return Object.entries(hit.signals)
    .filter(([name]) => name.startsWith(LIFT))
    .map(([name, lift]) => [name.slice(LIFT.length).replaceAll("_", " "), lift])
    .sort((a, b) => b[1] - a[1]);
}

function hitItem(hit, longest) {
  const signed = (lift) => `${lift < 0 ? "−" : "+"}${Math.abs(lift).toFixed(2)}`;
  const signals = Object.entries(hit.signals).map(([name, value]) => [name, value.toFixed(3)]);
  return el("li.card.hit", {},
    el("div", {}, el("p.figure", {}, hit.score.toFixed(2)), el("p.note", {}, "score")),
    el("div.stack", {},
      opener(hit),
      chips(hit.record, hit.outdated && "outdated"),
      el("details", {}, el("summary", {}, "All signals"), facts(signals))),
    el("div", {}, lifts(hit).map(([group, lift]) => bar(group, lift / longest, signed(lift)))));
}

export async function context({ query, thread, budget }) {
  if (!query.trim()) return ["Ask a question to see the exact text that a model would be given."];
  const found = await call("load_context", { query, thread: thread || null, budget: Number(budget) });
  if (!found.text) return ["The context is empty: nothing in this scope was recalled and fits the budget."];
  const blocks = Object.entries(found.tokens).map(([name, tokens]) => bar(name, tokens / budget, count(tokens)));
  const shortened = found.shortened.length ? ` ${count(found.shortened.length)} shortened to fit.` : "";
  const source = (id) => call("get", { id }).then(recordItem, () => el("li.note", {}, id));
  return [
    `${count(found.total_tokens)} of ${count(Number(budget))} tokens used.${shortened}`,
    section("What the model is given", el("pre", { textContent: found.text })),
    section("Tokens by block, out of the budget", el("div", {}, blocks)),
    found.ids.length > 0 && section("Memories used", await inParts(found.ids, source)),
  ];
}

/** `cursors` leads from the first page to this one; `turnTo` shows another such trail. */
export async function browse({ retired, cursors, turnTo }) {
  const page = await call("list", { limit: PAGE_SIZE, cursor: cursors.at(-1) ?? null, retired: Boolean(retired) });
  if (!page.items.length && !cursors.length) return ["This scope holds no memories. Try another user or project."];
  const items = page.items.map(recordItem);
  for (const item of items) item.classList.add("card");
  return [
    `Page ${cursors.length + 1}: ${counted(items.length, "memory", "memories")}, the latest written first.`,
    el("div.row", {},
      el("button", { disabled: !cursors.length, onclick: () => turnTo(cursors.slice(0, -1)) }, "Newer"),
      el("button", { disabled: !page.cursor, onclick: () => turnTo([...cursors, page.cursor]) }, "Older")),
    el("ol.stack", {}, items),
  ];
}
