"""The routes, generated from the verbs, and the few that are written by hand."""
