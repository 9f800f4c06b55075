"""Turning queued turns into facts with a language model."""
