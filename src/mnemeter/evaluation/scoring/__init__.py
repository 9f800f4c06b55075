"""Measures of a ranking, and how sure a mean or a difference is."""
