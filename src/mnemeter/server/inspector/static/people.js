// Users, their profile and their threads. Each view resolves to a status line and the nodes to show.

import { FRESH } from "./address.js";
import { call, changes, named, session } from "./api.js";
import { chips, counted, cursorsHere, el, inParts, link, note, opener, pager, preview, section, threadLink, when } from "./dom.js";
import { adding } from "./editing.js";

const PAGE_SIZE = 50;
const TURNS = 200;
const TURN_CHARACTERS = 3000;
const PROFILE_SIZE = 200;
const HOW = {
  inferred: "Inferred from what was said",
  marked: "Marked outdated",
  revised: "Corrected or merged",
  withdrawn: "The facts drawn from it were withdrawn",
};

export async function users() {
  const { tenant, max_sensitivity } = session.scope;
  const cursors = cursorsHere();
  const agent = session.rights.agents && session.scope.agent;
  const scope = named({ tenant, agent, max_sensitivity, all_projects: true });
  const page = await call("users", { limit: PAGE_SIZE, cursor: cursors.at(-1) }, scope);
  if (!page.items.length) return ["Nobody has memories here yet.", adding()];
  return [
    "Choose a user to see what is known about them.",
    el("ol.charts", {}, page.items.map(userItem)),
    pager(cursors, page.cursor, "Previous", "Next"),
  ];
}

function userItem({ name, agents, records, written_at }) {
  const to = (text, agent) =>
    link(text, { ...FRESH, view: "profile", user: name, agent, project: null, all_projects: "on", query: null });
  return el("li.card.stack", {},
    el("p.lead", {}, to(name ?? "The default user", agents[0])),
    el("div", {}, counted(records, "memory", "memories"), note(`Last written ${when(written_at)}`)),
    agents.some(Boolean) && el("p.row.note", {}, "Agents:", agents.map((agent) => to(agent ?? "default", agent))));
}

export async function profile({ projects }) {
  const [hits, changed, names, instructions] =
    await Promise.all([call("profile", { limit: PROFILE_SIZE }), changes(), projects, call("instructions")]);
  const fact = (hit) => el("li.stack.tight", {}, opener(hit), el("div.row.small", {}, chips(hit.record), threadLink(hit.record)));
  const project = (name) => link(name, { project: name, all_projects: null });
  return [
    "The profile is what lasts about this user, most important first. It leads the memories that an agent is given.",
    adding(),
    section("What is known", hits.length ? await inParts(hits, fact) : note("Nothing lasting yet. Memories lists all that is stored.")),
    section("What replaced what", changed.length ? await inParts(changed, changeItem) : note("No change was found.")),
    instructions && section("The project's instructions", el("p.text", { dir: "auto" }, instructions)),
    names.length > 0 && section("Projects", el("p.row", {}, names.map(project))),
  ];
}

const said = ({ record, text }) => opener({ id: record.id, text });

function changeItem({ earlier, later, how }) {
  return el("li.change", {},
    el("span.note", {}, "Was"), el("s", {}, said(earlier)),
    later && [el("span.note", {}, "Then"), said(later)],
    el("p.note", {}, later ? `${HOW[how]}, ${when(later.record.at)}` : HOW[how]));
}

/** Why a record, or a sentence of it, is outdated. */
export function outdatedNote({ earlier, later, how }) {
  const part = earlier.text !== earlier.record.text.trim() ? ` for “${earlier.text}”` : "";
  return el("div.outdated", {}, note(`${HOW[how]}${part}.${later ? " Replaced by:" : ""}`), later && said(later));
}

export async function threads({ thread, turn }) {
  if (thread) return conversation(thread, turn);
  const cursors = cursorsHere();
  const page = await call("threads", { limit: PAGE_SIZE, cursor: cursors.at(-1) });
  if (!page.items.length) return ["No conversation is stored here. Try another user or project."];
  const item = ({ name, records, last_at, opening }) => el("li.card.stack.tight", {},
    el("p", {}, link(name, { ...FRESH, thread: name })),
    el("p", { dir: "auto" }, opening),
    note(`${counted(records, "turn")}, the last on ${when(last_at)}`));
  return [
    "A thread is one conversation. The one last written to comes first.",
    el("ol.stack", {}, page.items.map(item)),
    pager(cursors, page.cursor, "Newer", "Older"),
  ];
}

/** The page in the address or, given a `turn`, the page that holds it. */
async function conversation(thread, turn) {
  const read = (cursor) => call("list", { thread, oldest_first: true, limit: TURNS, cursor });
  const cursors = cursorsHere();
  let page = await read(cursors.at(-1));
  while (turn && page.cursor && !page.items.some(({ id }) => id === turn)) {
    cursors.push(page.cursor);
    page = await read(page.cursor);
  }
  if (!page.items.length) return [`There is no thread “${thread}” here.`];
  const changed = await changes(page.items.map(({ id }) => id));
  const item = (record) => {
    const own = changed.filter(({ earlier }) => earlier.record.id === record.id);
    const node = el("li.card.stack.tight.turn", {}, chips(record, own.length && "outdated"),
      opener(record, preview(record.text, TURN_CHARACTERS)), own.map(outdatedNote));
    node.classList.toggle("reply", record.role !== "user");
    node.classList.toggle("target", record.id === turn);
    return node;
  };
  const first = cursors.length * TURNS + 1;
  return [
    `Thread “${thread}”, turns ${first} to ${first + page.items.length - 1}, oldest first.`,
    pager(cursors, page.cursor, "Earlier", "Later"),
    el("ol.stack", {}, page.items.map(item)),
    pager(cursors, page.cursor, "Earlier", "Later"),
  ];
}
