// Calls to the server, and what the key allows. The key lives only here, so a reload forgets it.

export const session = { key: "", rights: null, scope: {} };

export const call = (verb, values = {}, scope = session.scope) => post(`v1/${verb}`, { ...values, scope });
export const rights = () => post("ui/rights", {});
/** What replaced these records or, with none named, what changed of late. */
export const changes = (ids) => post("ui/changes", { ids, scope: session.scope });

async function post(path, values) {
  const headers = { "Content-Type": "application/json" };
  if (/[^\x20-\x7e]/.test(session.key)) throw refusal(401, "That is not a key; paste it again.");
  if (session.key) headers.Authorization = `Bearer ${session.key}`;
  const reply = await fetch(path, { method: "POST", headers, body: JSON.stringify(values) }).catch(() => {
    throw new Error("The server cannot be reached. Check that it is still running, then try again.");
  });
  if (reply.ok) return reply.json();
  const problem = await reply.json().catch(() => ({}));
  throw refusal(reply.status, problem.detail ?? `The server answered ${reply.status}.`);
}

const refusal = (status, message) => Object.assign(new Error(message), { status });

export const named = (parts) => Object.fromEntries(Object.entries(parts).filter(([, value]) => value));

/** A view of all projects only reads, so a change goes through the record's own scope. */
export const home = (record) => named({ ...record.scope, max_sensitivity: session.scope.max_sensitivity });

export function mayWrite({ project }) {
  const { write, projects } = session.rights;
  return write && (!projects || projects.includes(project));
}

/** What a key reads from a shared scope is not its own to change. */
export function mayChange({ scope }) {
  const own = ["tenant", "user", "agent"].every((part) => (scope[part] ?? "") === (session.scope[part] ?? ""));
  return own && mayWrite(scope);
}
