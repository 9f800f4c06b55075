// Search: the hits, why each ranks where it does, and feedback on them.

import { acting } from "./acting.js";
import { call, session } from "./api.js";
import { bar, button, chips, counted, el, facts, note, opener, threadLink } from "./dom.js";

const LIFT = "lift_";
const SMALLEST = 0.005; // any less would show as 0.00
const WORTH_SAYING = 0.25; // of a hit's longest bar
/** For each group of signals: its bar's label, what a lift means, and what a drop means. */
const GROUPS = {
  keywords: ["Same words", "it uses the question's words", "it has few of the question's words"],
  keywords_first: ["Word search", "a plain word search finds it", "a plain word search misses it"],
  whole_match: ["Whole match", "it has every word of the query", "it lacks some of the query"],
  tokens: ["Similar words", "it has words much like the question's", "few of its words are like the question's"],
  meaning: ["Meaning", "it is close to the question in meaning", "it is far from the question in meaning"],
  neighbours: ["Nearby turns", "the conversation around it fits", "the conversation around it fits poorly"],
  speaker: ["Who said it", "it comes from a likely source", "it comes from a less likely source"],
  date: ["Date", "it fits a date in the question", "it does not fit the question's date"],
  form: ["Phrasing", "it is phrased like an answer", "it is not phrased like an answer"],
  identifier: ["Exact code", "it has a code, version or path from the question", "it lacks the question's code"],
  feedback: ["Reinforced", "it was reinforced", "it was penalised"],
};
const wordsFor = (group) => GROUPS[group] ?? [group, `its ${group} signals are strong`, `its ${group} signals are weak`];

export async function search({ query, k }) {
  if (!query.trim()) return ["Ask a question to see which memories it recalls, and why."];
  const [hits, labels] = await Promise.all([call("recall", { query, k: Number(k) }), call("labels")]);
  const judging = session.rights.write && feedback(query, labels.items);
  if (!hits.length) return ["Nothing was recalled. Check the user and project, or look under Memories.", judging && judging.none];
  const longest = Math.max(...hits.flatMap(lifts).map(([, lift]) => Math.abs(lift)));
  const known = (id) => hits.find((hit) => hit.id === id) ?? call("get", { id });
  const successors = await Promise.all(hits.map((hit) => hit.replaced_by && known(hit.replaced_by)));
  const meanings = [...new Set(hits.flatMap(lifts).map(([group]) => group))].map(wordsFor);
  return [
    `${counted(hits.length, "hit")}. The score estimates the chance that a hit helps to answer the question.`,
    el("details", {}, el("summary", {}, "How to read the bars"), el("div.card.stack", {},
      note("Each bar compares a hit with a typical candidate. Green (+) moved it up and amber (−) down. All share one scale."),
      facts(meanings.map(([label, lifted]) => [label, `Green if ${lifted}.`])))),
    el("ol.stack", {}, hits.map((hit, place) => hitItem(hit, why(hit, hits), longest, successors[place], judging))),
    judging && judging.none,
  ];
}

function lifts(hit) {
  return Object.entries(hit.signals)
    .filter(([name, lift]) => name.startsWith(LIFT) && Math.abs(lift) >= SMALLEST)
    .map(([name, lift]) => [name.slice(LIFT.length), lift])
    .sort((a, b) => b[1] - a[1]);
}

function why(hit, hits) {
  const all = lifts(hit);
  if (!all.length) return "No signal stands out. It may be here because it replaces a match, or belongs to the conversation asked about.";
  const least = WORTH_SAYING * Math.max(...all.map(([, lift]) => Math.abs(lift)));
  const up = all.filter(([, lift]) => lift >= least).slice(0, 2).map(([group]) => wordsFor(group)[1]);
  const [worst, drop] = all.at(-1);
  const place = hits.indexOf(hit);
  return [
    hits.slice(place).some(({ replaced_by }) => replaced_by === hit.id) && "Placed ahead of the hit that it replaces.",
    hits.slice(0, place).some(({ id }) => id === hit.replaced_by) && "Placed behind its replacement, whatever the bars say.",
    up.length && `Moved up because ${up.join(", and ")}.`,
    drop <= -least && `Moved down because ${wordsFor(worst)[2]}.`,
  ].filter(Boolean).join(" ");
}

function hitItem(hit, reasons, longest, successor, judging) {
  const signed = (lift) => `${lift < 0 ? "−" : "+"}${Math.abs(lift).toFixed(2)}`;
  const signals = Object.entries(hit.signals).map(([name, value]) => [name, value.toFixed(3)]);
  return el("li.card.hit", {},
    el("div", {}, el("p.figure", {}, hit.score.toFixed(2)), note("score")),
    el("div.stack", {},
      opener(hit),
      chips(hit.record, hit.outdated && "outdated"),
      successor && el("div.outdated", {}, note("Replaced by:"), opener(successor)),
      el("p.note.why", {}, reasons),
      el("div.row.small", {}, judging && judging.buttons(hit.id), threadLink(hit.record))),
    el("div", {},
      lifts(hit).map(([group, lift]) => bar(wordsFor(group)[0], lift / longest, signed(lift))),
      signals.length > 0 && el("details", {}, el("summary", {}, "All signals"), facts(signals))));
}

/** `labels` is latest first. As in tuning, the later word on a memory wins, and an empty label clears all. */
function feedback(query, labels) {
  const verdicts = new Map();
  const shown = [];
  const absorb = ({ helpful = [], unhelpful = [] }) => {
    if (!helpful.length && !unhelpful.length) verdicts.clear();
    for (const id of helpful) verdicts.set(id, "helpful");
    for (const id of unhelpful) verdicts.set(id, "unhelpful");
    for (const refresh of shown) refresh();
  };
  const send = (label) => acting(async () => {
    await call("feedback", { query, ...label });
    absorb(label);
    return "Feedback saved. The ranking changes only when you tune.";
  });
  const choice = (text, verdict, id) => {
    const node = button(text, send({ [verdict]: [id] }));
    shown.push(() => (node.ariaPressed = String(verdicts.get(id) === verdict)));
    shown.at(-1)();
    return node;
  };
  labels.filter((label) => label.query === query).reverse().forEach(absorb);
  return {
    buttons: (id) => [choice("Helpful", "helpful", id), choice("Not helpful", "unhelpful", id)],
    none: el("div", {}, button("Nothing stored answers this", send({}))),
  };
}
