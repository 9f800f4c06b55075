"""`Memory`, `AsyncMemory`, the HTTP client, and the verbs that they share."""
