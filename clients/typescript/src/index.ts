import * as errors from "./errors.js";
import { InvalidInput, MnemeterError, RateLimited, StoreError } from "./errors.js";
import { type Schemas, Verbs } from "./generated.js";

export * from "./errors.js";
export type { Schemas };
export type Hit = Schemas["Hit"];
export type MemoryRecord = Schemas["Record"];
export type Arguments<Request> = Omit<Request, "scope">;
export type Scope = Omit<Schemas["ScopeClaim"], "also"> & {
  /** Other views, for reading only. */
  also?: Memory[];
};

export interface CallOptions {
  /** A write that is sent again with the same key happens once. */
  idempotencyKey?: string;
  signal?: AbortSignal;
}

type Claim = Omit<Scope, "also"> & { also?: Claim[] };

const LEVELS = ["public", "low", "medium", "high", "hyper"];

/** A mnemeter server, or a scoped view of one. */
export class Memory extends Verbs {
  readonly #url: string;
  readonly #apiKey?: string;
  #claim: Claim = {};

  constructor(url: string, { apiKey }: { apiKey?: string } = {}) {
    super();
    if (!/^https?:\/\/[^@/]+(\/|$)/i.test(url)) {
      throw new InvalidInput("Give the server's address, such as http://127.0.0.1:8765, and its key as apiKey.");
    }
    this.#url = url.replace(/\/+$/, "");
    this.#apiKey = apiKey?.trim();
    if (/[^ -~]/.test(this.#apiKey ?? "")) throw new InvalidInput("apiKey has characters that no key has.");
  }

  /** A narrower view. A part that is set cannot be changed or widened. */
  scope({ also, ...parts }: Scope): Memory {
    for (const [part, value] of Object.entries(parts)) requireNarrower(this.#claim, part, value);
    const view = new Memory(this.#url, { apiKey: this.#apiKey });
    const claim = (view.#claim = { ...this.#claim, ...parts });
    if (claim.project && !parts.all_projects) delete claim.all_projects;
    if (also?.some((other) => other.#url !== this.#url)) throw new InvalidInput("also takes views of this server.");
    if (also) claim.also = [...(claim.also ?? []), ...also.flatMap((other) => flattened(other.#claim))];
    claim.also = claim.also?.map((other) => capped(other, claim.max_sensitivity));
    return view;
  }

  /** Have the server's model answer a message in a thread, with memory in its prompt. */
  run(thread: string, args: Arguments<Schemas["RunRequest"]>, options?: CallOptions): Promise<Schemas["Run"]> {
    return this.call(`threads/${encodeURIComponent(thread)}/runs`, args, options);
  }

  protected async call(route: string, args: object = {}, { idempotencyKey, signal }: CallOptions = {}) {
    if (typeof args !== "object" || "scope" in args) {
      throw new InvalidInput("Give the arguments as one object, by name, and choose the scope with scope().");
    }
    const scoped = Object.values(this.#claim).some(Boolean);
    const body = JSON.stringify(scoped ? { ...args, scope: this.#claim } : args, finite);
    const headers = new Headers({ "Content-Type": "application/json" });
    if (this.#apiKey) headers.set("Authorization", `Bearer ${this.#apiKey}`);
    if (idempotencyKey !== undefined) headers.set("Idempotency-Key", idempotencyKey);
    let reply: Response, result: any;
    try {
      reply = await fetch(`${this.#url}/v1/${route}`, { method: "POST", headers, body, signal, redirect: "manual" });
      if (reply.headers.get("Content-Type")?.includes("json")) result = await reply.json();
      else await reply.body?.cancel();
    } catch (cause) {
      signal?.throwIfAborted();
      const advice = "Check that `mnemeter serve` runs there. A write may or may not have been made.";
      throw new StoreError(`The server at ${this.#url} did not answer. ${advice}`, { cause });
    }
    if (reply.ok && result !== undefined) return result;
    throw Object.assign(errorFor(reply, result), { status: reply.status });
  }
}

function requireNarrower(claim: Claim, part: string, value: unknown): void {
  // JSON drops undefined, and the request would then reach the default user's memories.
  if (value === undefined || value === null || value === "") {
    throw new InvalidInput(`${part} is empty; give a value, or leave ${part} out to mean the default.`);
  }
  const held = claim[part as keyof Claim];
  const widens =
    part === "max_sensitivity"
      ? LEVELS.indexOf(value as string) > LEVELS.indexOf(claim.max_sensitivity ?? "hyper")
      : part === "all_projects"
        ? value && claim.project
        : held !== undefined && held !== value;
  if (widens) throw new InvalidInput(`scope() only narrows; start from a wider view to set this ${part}.`);
}

function flattened({ also = [], ...own }: Claim): Claim[] {
  return [own, ...also];
}

function capped(claim: Claim, ceiling: Claim["max_sensitivity"]): Claim {
  const lower = ceiling && LEVELS.indexOf(ceiling) < LEVELS.indexOf(claim.max_sensitivity ?? "hyper");
  return lower ? { ...claim, max_sensitivity: ceiling } : claim;
}

/** JSON would turn NaN and an invalid date into null, which means "not given". */
function finite(this: Record<string, unknown>, name: string, value: unknown): unknown {
  const given = this[name];
  if ((typeof given === "number" || given instanceof Date) && !Number.isFinite(+given)) {
    throw new InvalidInput(`${name} must be a finite number or a valid date.`);
  }
  return value;
}

function errorFor(reply: Response, problem?: Schemas["Problem"]): MnemeterError {
  if (typeof problem?.error !== "string" || typeof problem.detail !== "string") {
    return new StoreError(`The reply from ${reply.url} (HTTP ${reply.status}) is not a mnemeter server's.`);
  }
  const kind = Object.entries(errors).find(([name]) => name === problem.error)?.[1] ?? MnemeterError;
  const error = new kind(problem.detail);
  error.retryable = problem.retryable === true;
  if (error instanceof RateLimited) error.retryAfter = Number(reply.headers.get("Retry-After"));
  return error;
}
