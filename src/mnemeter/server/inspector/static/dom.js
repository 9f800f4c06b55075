// Building blocks. Strings only ever become text nodes, so stored markup stays text.

import { address, go, place } from "./address.js";

const PREVIEW_CHARACTERS = 400;
const TYPES = { semantic: "note", episodic: "event", working: "working state", competence: "skill", plan_graph: "plan" };

export const byId = (id) => document.getElementById(id);

export function el(tagAndClasses, properties, ...children) {
  const [tag, ...classes] = tagAndClasses.split(".");
  const node = Object.assign(document.createElement(tag), properties);
  node.classList.add(...classes);
  node.append(...children.flat(2).filter(Boolean));
  return node;
}

export const note = (text) => el("p.note", { textContent: text });
export const count = (number) => number.toLocaleString("en");
export const counted = (number, one, many = `${one}s`) => `${count(number)} ${number === 1 ? one : many}`;
export const percent = (share) => `${(share * 100).toFixed(1)}%`;
export const when = (time) => new Date(time).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
export const section = (title, ...children) => el("section.card.stack", {}, el("h3", {}, title), ...children);
export const labelled = (text, field) => el("label", {}, text, field);
export const button = (text, onclick) => el("button", { type: "button", onclick }, text);
export const link = (text, changes) => el("a", { href: address(changes), dir: "auto" }, text);
export const preview = (text, most = PREVIEW_CHARACTERS) => (text.length > most ? `${text.slice(0, most)}…` : text);
export const figures = (pairs) =>
  el("div.card.totals", {}, pairs.map(([value, label]) => el("div", {}, el("p.figure", {}, value), note(label))));

export function bar(label, share, value) {
  const fill = el(share < 0 ? "span.fill.against" : "span.fill", {});
  fill.style.width = `${Math.min(1, Math.abs(share) || 0) * 100}%`;
  return el("div.bar", {}, el("span", {}, label), el("span.track", {}, fill), el("span", {}, value));
}

export function facts(pairs) {
  const known = pairs.filter(([, value]) => value);
  return el("dl", {}, known.flatMap(([name, value]) => [el("dt", {}, name), el("dd", {}, value)]));
}

export function chips(record, ...more) {
  const labels = [
    record.role ? `said by ${record.speaker ?? record.role}` : (TYPES[record.type] ?? record.type),
    when(record.at),
    record.scope.project && `project ${record.scope.project}`,
    record.status !== "active" && record.status,
    record.pinned && !record.retired_at && "pinned",
    ...record.tags.map((tag) => `#${tag}`),
    ...more,
  ];
  return el("div.chips", {}, labels.filter(Boolean).map((label) => el("span", {}, label)));
}

/** A button that opens a memory; main.js listens for all of them. */
export const opener = ({ id, text }, shown = preview(text)) =>
  el("button.open", { type: "button", value: id, dir: "auto", textContent: shown || id });

export const threadLink = ({ id, thread }) =>
  thread && link("Show in its thread", { view: "threads", thread, turn: id, page: null, memory: null });

export const recordItem = (record) => el("li.stack", {}, opener(record), chips(record));

/** Draws a long list a part at a time. `draw` may fetch. */
export async function inParts(items, draw, size = 20) {
  const list = el("ol.stack", {});
  const more = el("button", { textContent: "Show more" });
  let drawn = 0;
  more.onclick = async () => {
    const part = items.slice(drawn, (drawn += size));
    more.hidden = drawn >= items.length;
    list.append(...(await Promise.all(part.map(draw))));
  };
  await more.onclick();
  return el("div.stack", {}, list, more);
}

/** The cursors that lead from the first page to the one in the address. */
export const cursorsHere = () => place().page?.split(",") ?? [];

export function pager(cursors, next, backward, forward) {
  const turn = (text, enabled, trail) =>
    el("button", { disabled: !enabled, onclick: () => go({ page: trail.join(), turn: null }) }, text);
  return (cursors.length > 0 || next) &&
    el("div.row", {}, turn(backward, cursors.length, cursors.slice(0, -1)), turn(forward, next, [...cursors, next]));
}
