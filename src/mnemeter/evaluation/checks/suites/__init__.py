"""A module for each suite. Each lists its `SCENARIOS`: functions that take a `Probe`."""
