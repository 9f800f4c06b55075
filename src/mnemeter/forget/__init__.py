"""Fading, pruning and erasure."""
