// Wires the page: the scope, the key and the choice of view.

import { call, session } from "./api.js";
import { openDetail } from "./detail.js";
import { byId, el } from "./dom.js";
import { metrics } from "./metrics.js";
import { browse, context, search } from "./views.js";

const VIEWS = { search, context, browse, metrics };
const scopeFields = byId("scope").elements;
const valuesOf = (id) => Object.fromEntries(new FormData(byId(id)));
let view = "search";
let cursors = [];
let latest = 0;

async function show(news = "") {
  const turn = ++latest;
  byId("status").textContent = "Loading…";
  const values = { ...valuesOf("ask"), cursors, turnTo };
  const found = await Promise.all([VIEWS[view](values), suggestProjects()]).catch((error) => error);
  if (turn !== latest) return; // a slow reply must not cover a newer one
  const failed = found instanceof Error;
  const [status, ...nodes] = failed ? [""] : found[0];
  const locked = found.status === 401;
  byId("unlock").hidden = !locked && found.status !== 403;
  byId("problem").textContent = failed && (!locked || session.key) ? found.message : "";
  byId("status").textContent = `${news} ${status}`.trim();
  byId("view").replaceChildren(...nodes.filter(Boolean));
  if (locked) byId("unlock").elements.key.focus();
  else if (document.activeElement === document.body && nodes.length) byId("view").focus({ preventScroll: true });
}

let suggestedFor = null;

/** Once for each scope. Being the first call, it also finds out whether a key is needed. */
async function suggestProjects() {
  const { scope } = session;
  if (suggestedFor === scope) return;
  const { project, all_projects, ...bucket } = scope;
  const names = await call("projects", {}, bucket).catch((error) => {
    if (error.status !== 403) throw error; // a key for one project may not list the others
    return [];
  });
  byId("projects").replaceChildren(...names.map((value) => el("option", { value })));
  suggestedFor = scope;
}

function turnTo(trail) {
  cursors = trail;
  return show();
}

function choose(name) {
  view = name;
  for (const tab of document.querySelectorAll("[data-view]")) tab.ariaCurrent = String(tab.dataset.view === name);
  for (const field of document.querySelectorAll("[data-for]")) field.hidden = !field.dataset.for.includes(name);
  return turnTo([]);
}

function applyScope() {
  scopeFields.project.disabled = scopeFields.all_projects.checked;
  const given = Object.entries(valuesOf("scope")).filter(([, value]) => value);
  history.replaceState(null, "", `#${new URLSearchParams(given)}`);
  session.scope = Object.fromEntries(given.map(([name, value]) => [name, name === "all_projects" || value]));
  return choose(view);
}

function scopeFromAddress() {
  const given = new URLSearchParams(location.hash.slice(1));
  for (const field of byId("scope").querySelectorAll("[name]")) {
    if (field.type === "checkbox") field.checked = given.has(field.name);
    else field.value = given.get(field.name) ?? "";
  }
  byId("detail").close();
  applyScope();
}

function onSubmit(id, action) {
  byId(id).onsubmit = (event) => {
    event.preventDefault();
    action();
  };
}

onSubmit("scope", applyScope);
onSubmit("ask", show);
onSubmit("unlock", () => {
  session.key = valuesOf("unlock").key.trim();
  byId("unlock").reset();
  applyScope();
});
scopeFields.all_projects.onchange = scopeFields.max_sensitivity.onchange = applyScope;
byId("ask").elements.retired.onchange = () => turnTo([]);
// What was erased must not linger in the closed panel.
byId("detail").onclose = () => byId("detail").open || byId("detail-body").replaceChildren();
document.addEventListener("click", ({ target }) => {
  if (target.dataset.view) choose(target.dataset.view);
  if (target.matches(".open")) openDetail(target.value, show);
});
window.onhashchange = scopeFromAddress;
scopeFromAddress();
