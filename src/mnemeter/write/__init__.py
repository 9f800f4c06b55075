"""Storing and revising: notes, messages, captures and entities, and their passages."""
