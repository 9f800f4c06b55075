// Building blocks. Strings only ever become text nodes, so stored markup stays text.

const PREVIEW_CHARACTERS = 400;

export const byId = (id) => document.getElementById(id);

export function el(tagAndClasses, properties, ...children) {
  const [tag, ...classes] = tagAndClasses.split(".");
  const node = Object.assign(document.createElement(tag), properties);
  node.classList.add(...classes);
  node.append(...children.flat().filter(Boolean));
  return node;
}

export const note = (text) => el("p.note", { textContent: text });
export const count = (number) => number.toLocaleString("en");
export const counted = (number, one, many = `${one}s`) => `${count(number)} ${number === 1 ? one : many}`;
export const when = (time) => new Date(time).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
export const section = (title, ...children) => el("section.card.stack", {}, el("h3", {}, title), ...children);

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
    record.type,
    when(record.at),
    record.speaker ?? record.role,
    record.scope.project && `project ${record.scope.project}`,
    record.status !== "active" && record.status,
    record.pinned && "pinned",
    ...record.tags.map((tag) => `#${tag}`),
    ...more,
  ];
  return el("div.chips", {}, labels.filter(Boolean).map((label) => el("span", {}, label)));
}

/** A button that opens a memory; main.js listens for all of them. */
export function opener({ id, text }) {
  const shown = text.length > PREVIEW_CHARACTERS ? `${text.slice(0, PREVIEW_CHARACTERS)}…` : text;
  return el("button.open", { type: "button", value: id, dir: "auto", textContent: shown || id });
}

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
