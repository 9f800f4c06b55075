"""Moving memories into, out of and between stores, and checking a store."""
