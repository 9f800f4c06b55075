"""Fitting the ranker's weights, and measuring them by cross-validation."""
