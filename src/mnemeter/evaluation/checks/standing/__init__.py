"""The measurement behind the standing suite: invented users, and what a memory knows of them."""
