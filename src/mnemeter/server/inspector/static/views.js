// Context, memories and documents. Each view resolves to a status line and the nodes to show.

import { call, session } from "./api.js";
import { bar, count, counted, cursorsHere, el, inParts, note, opener, pager, recordItem, section, when } from "./dom.js";
import { adding } from "./editing.js";

const PAGE_SIZE = 50;
const PASSAGES = 10;

export async function context({ query, thread, budget }) {
  if (!query.trim()) return ["Ask a question to see the exact text that a model would be given."];
  const found = await call("load_context", { query, thread: thread || null, budget: Number(budget) });
  if (!found.text) return ["The context is empty: nothing in this scope was recalled and fits the budget."];
  const blocks = Object.entries(found.tokens).map(([name, tokens]) => bar(name, tokens / budget, count(tokens)));
  const shortened = found.shortened.length ? ` Shortened to fit: ${found.shortened.join(", ")}.` : "";
  const source = (id) => call("get", { id }).then(recordItem, () => el("li.note", {}, id));
  return [
    `${count(found.total_tokens)} of ${count(Number(budget))} tokens used.${shortened}`,
    section("What the model is given", el("pre", { textContent: found.text })),
    section("Tokens by block, out of the budget", el("div", {}, blocks)),
    found.ids.length > 0 && section("Memories used", await inParts(found.ids, source)),
  ];
}

export async function browse({ retired }) {
  const cursors = cursorsHere();
  const page = await call("list", { limit: PAGE_SIZE, cursor: cursors.at(-1), retired: Boolean(retired) });
  if (!page.items.length && !cursors.length) return ["No memories here. Try another user or project.", adding()];
  const items = page.items.map(recordItem);
  for (const item of items) item.classList.add("card");
  return [
    `Page ${cursors.length + 1}: ${counted(items.length, "memory", "memories")}, the latest written first.`,
    adding(),
    el("ol.stack", {}, items),
    pager(cursors, page.cursor, "Newer", "Older"),
  ];
}

export async function documents({ query }) {
  const { project, all_projects } = session.scope;
  if (!project && !all_projects) return ["Documents belong to a project. Choose one, or all projects."];
  const [stored, hits] = await Promise.all([call("documents"), query.trim() && call("search_documents", { query, k: PASSAGES })]);
  if (!stored.length) return ["No documents here. Try another user or project."];
  const passage = (hit) => el("li.stack.tight", {}, opener(hit, hit.record.metadata.name), el("p.text.passage", { dir: "auto" }, hit.text));
  const item = ({ id, name, size, project, updated_at }) =>
    el("li", {}, opener({ id, text: name }), note(`${counted(size, "byte")}, project ${project}, ${when(updated_at)}`));
  return [
    hits ? `${counted(hits.length, "passage")} found, best first.` : "Ask a question to search these documents.",
    hits.length > 0 && section("Passages", el("ol.stack", {}, hits.map(passage))),
    section(counted(stored.length, "document"), await inParts(stored, item)),
  ];
}
