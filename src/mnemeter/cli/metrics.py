"""`mnemeter metrics`."""

from typing import Any

import typer

from mnemeter.cli.options import Shared, shared_options
from mnemeter.cli.output import preview, print_json, say

_FIRST_OF_USAGE = "tokens_stored"


def register(app: typer.Typer) -> None:
    app.command("metrics")(metrics)


@shared_options
def metrics(shared: Shared) -> None:
    """Print counts and averages over the memories in a scope."""
    with shared.open() as memory:
        figures = memory.metrics().to_dict()
    if shared.as_json:
        print_json(figures)
        return
    accessed = figures.pop("most_accessed")
    for name, value in figures.items():
        if name == _FIRST_OF_USAGE:
            say("\nUsage, which says nothing of quality:")
        say(f"{name:<25}{_shown(value)}")
    say(f"{'most_accessed':<25}{'by reinforcements' if accessed else 'none'}")
    for one in accessed:
        say(f"  {one['access_count']:>4}  {one['id']}  {preview(one['text'])}")


def _shown(value: Any) -> str:
    if isinstance(value, dict):
        return "  ".join(f"{name}: {count:,}" for name, count in value.items()) or "none"
    if isinstance(value, float):
        return f"{value:.3f}"
    return f"{value:,}" if isinstance(value, int) else str(value)
