// Calls to the server. The key lives only here, so a reload forgets it.

export const session = { key: "", scope: {} };

export async function call(verb, values = {}, scope = session.scope) {
  const headers = { "Content-Type": "application/json" };
  if (/[^\x20-\x7e]/.test(session.key)) throw refusal(401, "That is not a key; paste it again.");
  if (session.key) headers.Authorization = `Bearer ${session.key}`;
  const body = JSON.stringify({ ...values, scope });
  const reply = await fetch(`v1/${verb}`, { method: "POST", headers, body }).catch(() => {
    throw new Error("The server cannot be reached. Check that it is still running, then try again.");
  });
  if (reply.ok) return reply.json();
  const problem = await reply.json().catch(() => ({}));
  throw refusal(reply.status, problem.detail ?? `The server answered ${reply.status}.`);
}

/** A view of all projects only reads, so a change goes through the record's own project. */
export function change(verb, record, values) {
  const { all_projects, project, ...scope } = session.scope;
  if (record.scope.project) scope.project = record.scope.project;
  return call(verb, { id: record.id, ...values }, scope);
}

const refusal = (status, message) => Object.assign(new Error(message), { status });
