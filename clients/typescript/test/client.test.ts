// Needs a new server: tests/clients/test_typescript.py starts one, and gives its address and admin key.
import assert from "node:assert/strict";
import { test } from "node:test";
import { Forbidden, InvalidInput, Memory, NotFound, RateLimited, StoreError, Unauthenticated } from "mnemeter";

const url = process.env.MNEMETER_DB!;
const memory = new Memory(url, { apiKey: process.env.MNEMETER_API_KEY });
const texts = async (view: Memory) => (await view.list()).items.map((record) => record.text);

test("writes, recalls and pages", async () => {
  const bob = memory.scope({ user: "bob" });
  const [turn] = await bob.addMessages({ messages: [{ role: "user", content: "I like thé ☕" }], thread: "a/b" });
  const [hit] = await bob.recall({ query: "thé" });
  assert.deepEqual([hit.id, hit.record.thread, hit.outdated], [turn.id, "a/b", false]);
  const [compact] = await bob.recall({ query: "thé", compact: true });
  // @ts-expect-error A compact hit has no record.
  assert.deepEqual([compact.text, compact.record], ["I like thé ☕", undefined]);
  assert.equal((await bob.run("a/b", { message: "Hello" })).reply, "Noted.");
  assert.equal((await bob.threads()).items[0].records, 3);
  assert.equal(await bob.eraseAll(), 3);
});

test("a scope only narrows", async () => {
  const [eve, team] = [memory.scope({ user: "eve" }), memory.scope({ user: "team" })];
  await eve.scope({ project: "shop" }).remember({ text: "own" });
  await team.remember({ text: "shared", sensitivity: "high" });
  const both = eve.scope({ all_projects: true, also: [team] });
  assert.deepEqual(await texts(eve), []);
  assert.deepEqual(await texts(both), ["own", "shared"]);
  const low = both.scope({ max_sensitivity: "low", project: "shop" });
  assert.deepEqual(await texts(low), ["own"]);
  for (const wider of [{ user: "bob" }, { agent: undefined }, { all_projects: true }, { max_sensitivity: "high" }] as const) {
    assert.throws(() => low.scope(wider), InvalidInput);
  }
  // @ts-expect-error The scope is not an argument.
  await assert.rejects(memory.list({ scope: { user: "eve" } }), InvalidInput);
});

test("a write with an idempotency key happens once", async () => {
  const { id } = await memory.remember({ text: "tea" });
  for (const _ of [1, 2]) await memory.reinforce({ id }, { idempotencyKey: "once" });
  assert.deepEqual((await memory.audit({ id })).map((entry) => entry.action), ["create", "reinforce"]);
});

test("errors have the library's classes", async () => {
  await assert.rejects(memory.get({ id: "missing" }), (error) => error instanceof NotFound && error.status === 404);
  // @ts-expect-error The field is text.
  await assert.rejects(memory.remember({ txt: "tea" }), InvalidInput);
  await assert.rejects(memory.recall({ query: "tea", min_score: NaN }), InvalidInput);
  await assert.rejects(new Memory(url).list(), Unauthenticated);
  await assert.rejects(new Memory(process.env.STOPPED_SERVER!).list(), StoreError);
  await assert.rejects(memory.list({}, { signal: AbortSignal.abort() }), { name: "AbortError" });
  const limited = new Memory(url, { apiKey: (await memory.createKey({ write: false, rate: 0.01 })).key });
  await assert.rejects(limited.remember({ text: "tea" }), Forbidden);
  await assert.rejects(limited.list(), (error) => error instanceof RateLimited && error.retryAfter > 0);
});
