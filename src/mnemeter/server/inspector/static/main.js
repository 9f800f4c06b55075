// Wires the page: from the address to the scope, the fields and the view, and back.

import { tell } from "./acting.js";
import { address, FRESH, go, place, SCOPE } from "./address.js";
import { call, named, rights, session } from "./api.js";
import { showDetail } from "./detail.js";
import { byId, el } from "./dom.js";
import { metrics } from "./metrics.js";
import { profile, threads, users } from "./people.js";
import { search } from "./search.js";
import { tuning } from "./tuning.js";
import { browse, context, documents } from "./views.js";

const VIEWS = { users, profile, threads, search, context, browse, documents, tuning, metrics };
const ALL = "all";
const TYPED = ["tenant", "user", "agent", "max_sensitivity"];
const scopeFields = byId("scope").elements;
const valuesOf = (id) => Object.fromEntries(new FormData(byId(id)));
let latest = 0;
let drawn = null;
let typing = false;

/** Draws what the address names. Opening or closing a memory leaves the view behind it as it is. */
async function render({ redraw = false } = {}) {
  const here = address({ memory: null });
  byId("confirm").close(); // its question was about what is being left
  if (redraw || here !== drawn) {
    const moved = here !== drawn;
    drawn = here;
    const turn = ++latest;
    fillFields();
    if (moved) clear();
    byId("status").textContent = "Loading…";
    const found = await load().catch((error) => error);
    if (turn !== latest) return; // a slow reply must not cover a newer one
    draw(found, moved);
  }
  if (session.rights) showDetail(place().memory);
}

function clear() {
  byId("view").replaceChildren();
  byId("title").textContent = "";
  showDetail(null);
  tell();
}

function viewName() {
  const { view, user } = place();
  return Object.hasOwn(VIEWS, view) ? view : user ? "profile" : "users";
}

function fillFields() {
  const [given, view] = [place(), viewName()];
  typing = false;
  for (const name of TYPED) scopeFields[name].value = given[name] ?? "";
  if (given.tenant || given.agent || given.max_sensitivity) byId("more-scope").open = true;
  for (const tab of document.querySelectorAll("[data-view]")) {
    tab.href = address({ ...FRESH, view: tab.dataset.view });
    tab.ariaCurrent = tab.dataset.view === view ? "page" : null;
  }
  for (const part of document.querySelectorAll("[data-for]")) {
    const field = part.control ?? part;
    // Disabled too: an invalid field that is only hidden would block the form.
    part.hidden = field.disabled = !part.dataset.for.split(" ").includes(view);
    if (field.type === "checkbox") field.checked = field.name in given;
    else if (field.name) field.value = given[field.name] ?? field.defaultValue;
  }
  byId("ask").hidden = !byId("ask").querySelector(":enabled");
}

async function load() {
  const { tenant, user, agents, projects } = (session.rights ??= await rights());
  const given = named(Object.fromEntries(SCOPE.map((name) => [name, place()[name]])));
  // What the address leaves out is the key's own.
  const scope = { ...named({ tenant, user, agent: agents?.[0], project: projects?.[0] }), ...given };
  if (scope.all_projects) {
    scope.all_projects = true;
    delete scope.project;
  }
  session.scope = scope;
  const { project, ...bucket } = scope;
  const names = projects ?? call("projects", {}, bucket);
  const values = { ...valuesOf("ask"), ...place(), projects: names };
  const [[status, ...nodes], known] = await Promise.all([VIEWS[viewName()](values), names]);
  return { status, nodes, projects: known };
}

function draw(found, moved) {
  const { status = "", nodes = [], projects = [] } = found instanceof Error ? {} : found;
  const locked = found.status === 401;
  if (locked) session.rights = null;
  byId("unlock").hidden = !locked && found.status !== 403;
  if (found instanceof Error && (!locked || session.key)) tell(found.message, { failed: true });
  if (session.rights) describeScope(projects);
  byId("view").replaceChildren(...nodes.flat().filter(Boolean));
  byId("status").textContent = found instanceof Error ? "" : status;
  const target = byId("view").querySelector(".target");
  if (locked) byId("unlock").elements.key.focus();
  else if (moved && target) {
    target.scrollIntoView({ block: "center" });
    target.querySelector(".open").focus({ preventScroll: true });
  } else if (document.activeElement === document.body) byId("view").focus({ preventScroll: true });
}

function describeScope(projects) {
  const { scope, rights: allowed } = session;
  const option = (text, value) => el("option", { value }, text);
  scopeFields.project.replaceChildren(
    option("All projects", ALL),
    ...(allowed.projects ? [] : [option("No project", "")]),
    ...[...new Set([...projects, scope.project])].filter(Boolean).map((name) => option(name, `:${name}`)));
  scopeFields.project.value = scope.all_projects ? ALL : scope.project ? `:${scope.project}` : "";
  for (const name of ["tenant", "user", "agent"]) scopeFields[name].placeholder = scope[name] ?? "default";
  byId("limits").textContent = [
    !allowed.write && "This key only reads.",
    allowed.agents?.length > 1 && `This key covers the agents ${allowed.agents.join(", ")}.`,
  ].filter(Boolean).join(" ");
  const name = document.querySelector("[aria-current=page]").textContent;
  const whose = scope.user ?? (viewName() === "tuning" ? "all users" : "the default user");
  byId("title").textContent = viewName() === "users" ? name : `${name}: ${whose}`;
}

function applyScope(chosen = {}) {
  const { project, ...parts } = valuesOf("scope");
  go({ ...FRESH, ...parts, ...chosen, view: viewName() });
}

/** A project's name follows a colon, so that none can be mistaken for ALL. */
const chooseProject = (value) => applyScope({ all_projects: value === ALL && "on", project: value !== ALL && value.slice(1) });

function onSubmit(id, action) {
  byId(id).onsubmit = (event) => {
    event.preventDefault();
    tell();
    action();
  };
}

onSubmit("scope", applyScope);
onSubmit("ask", () => go(valuesOf("ask")));
onSubmit("unlock", () => {
  Object.assign(session, { key: valuesOf("unlock").key.trim(), rights: null });
  byId("unlock").reset();
  drawn = null;
  render();
});
// From the first keystroke, what is on screen is no longer the named user's.
byId("scope").oninput = ({ target }) => {
  if (target.name === "project") return chooseProject(target.value);
  if (target.matches("select")) return applyScope();
  [typing, drawn] = [true, null];
  latest++;
  clear();
  byId("status").textContent = "Press Enter to see these memories.";
};
byId("scope").addEventListener("focusout", () => typing && applyScope());
byId("ask").elements.retired.onchange = ({ target }) => go({ retired: target.checked && "on", page: null });
byId("notice").lastChild.onclick = () => tell();
document.addEventListener("click", ({ target }) => {
  if (target.matches(".open")) go({ memory: target.value }, { redraw: false });
});
addEventListener("navigated", ({ detail }) => render(detail));
addEventListener("hashchange", () => render());
render();
