"""The user's own data: a live store, the gold list that labels it, and the two frozen into one file."""
