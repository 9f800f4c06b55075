"""Running systems over a data set, a haystack at a time."""
