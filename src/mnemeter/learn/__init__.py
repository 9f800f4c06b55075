"""Outcomes, consolidation into facts, skills and plans, and metrics."""
