"""A bucket as arrays in memory, searched by words and by vectors."""
