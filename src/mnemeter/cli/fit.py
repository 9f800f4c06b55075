"""`mnemeter fit`."""

from pathlib import Path
from typing import Annotated

import typer

from mnemeter.cli.output import note, print_json


def register(app: typer.Typer) -> None:
    app.command("fit")(fit)


def fit(
    datasets: Annotated[
        list[Path], typer.Argument(help="Labelled data sets, in any format that eval reads.")
    ],
    output: Annotated[Path, typer.Option(help="Where the weights go.")] = Path("weights.json"),
    validate: Annotated[
        bool, typer.Option("--validate", help="Also print cross-validated figures and an ablation, as JSON.")
    ] = False,
) -> None:
    """Fit the ranker's weights. For contributors: the package ships with a fitted set."""
    from mnemeter.fitting.command import fit_weights

    figures = fit_weights(datasets, output, validate=validate, progress=note)
    note(f"Wrote {output}")
    if validate:
        print_json(figures)
