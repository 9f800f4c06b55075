// The address holds all that is on screen, so Back, reload and bookmarks work.

export const SCOPE = ["tenant", "user", "agent", "project", "all_projects", "max_sensitivity"];
/** What belongs to one view of one scope, and is dropped on leaving it. */
export const FRESH = { thread: null, turn: null, page: null, memory: null };

export const place = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

/** This address with some parts changed. An empty value removes its part. */
export function address(changes) {
  const parts = Object.entries({ ...place(), ...changes }).filter(([, value]) => value);
  return `#${new URLSearchParams(parts)}`;
}

/** Draws again even if nothing changed. With `replace`, Back skips the address that is left. */
export function go(changes = {}, { replace = false, redraw = true } = {}) {
  const next = address(changes);
  history[replace || next === address({}) ? "replaceState" : "pushState"](null, "", next);
  dispatchEvent(new CustomEvent("navigated", { detail: { redraw } }));
}
