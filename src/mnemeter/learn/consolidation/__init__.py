"""Turning episodes into facts, skills and plans."""
