/** The base of every error. The classes are those of the Python library. */
export class MnemeterError extends Error {
  override name = this.constructor.name;
  /** The HTTP status, if a server replied. */
  status?: number;
  /** The first request with this idempotency key is still running, so asking again may succeed. */
  retryable = false;
}

export class InvalidInput extends MnemeterError {}
export class NotFound extends MnemeterError {}
export class Conflict extends MnemeterError {}
export class Unauthenticated extends MnemeterError {}
export class Forbidden extends MnemeterError {}
export class EmbedderError extends MnemeterError {}
/** Also thrown when the server cannot be reached, or is not a mnemeter server. */
export class StoreError extends MnemeterError {}
export class RateLimited extends MnemeterError {
  /** The seconds to wait. */
  retryAfter = 0;
}
