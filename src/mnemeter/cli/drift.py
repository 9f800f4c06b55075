"""`mnemeter drift`."""

from pathlib import Path
from typing import Annotated

import typer

from mnemeter.cli import studies
from mnemeter.cli.options import AsJson
from mnemeter.cli.output import note


def register(app: typer.Typer) -> None:
    app.command("drift")(run_drift)


def run_drift(
    dataset: studies.DatasetPath = None,
    *,
    system: Annotated[
        list[str] | None,
        typer.Option(help="As for eval, or self-boosting. Repeatable. Default: mnemeter and self-boosting."),
    ] = None,
    haystack: Annotated[str | None, typer.Option(help="The haystack to store. Default: the first.")] = None,
    queries: Annotated[int, typer.Option(help="How many queries each store answers.")] = 300,
    stores: Annotated[int, typer.Option(help="Fresh stores to average over. More give a finer curve.")] = 4,
    k: Annotated[int, typer.Option("-k", help="The cut-off.")] = 5,
    max_drop: Annotated[
        float | None,
        typer.Option(min=0, max=1, help="Exit 1 if a system that is no baseline loses more recall."),
    ] = None,
    seed: studies.Seed = 0,
    output_dir: studies.OutputDir = Path("mnemeter-drift"),
    embedder: studies.Embedder = None,
    as_json: AsJson = False,
) -> None:
    """Replay queries against a store and plot recall over time."""
    from mnemeter.evaluation import load_dataset, resolve_systems
    from mnemeter.evaluation.studies.drift import SELF_BOOSTING, describe_drift, measure_drift, self_boosting
    from mnemeter.model.errors import InvalidInput

    names = system or ["mnemeter", SELF_BOOSTING]
    others = [name for name in names if name != SELF_BOOSTING]
    systems = resolve_systems(others, embedder=embedder) if others else []
    if SELF_BOOSTING in names:
        systems.append(self_boosting(embedder))
    gated = [spec.name for spec in systems if not spec.baseline]
    if max_drop is not None and not gated:
        raise InvalidInput("--max-drop does not check baselines. Add a --system that is not one.")
    data = load_dataset(dataset)
    with studies.running(output_dir) as progress:
        drift = measure_drift(
            data,
            systems,
            haystack=haystack,
            queries=queries,
            stores=stores,
            k=k,
            seed=seed,
            progress=progress,
        )
    study = describe_drift(drift)
    studies.finish(study, output_dir, as_json)
    if max_drop is not None:
        drops = {name: -study.document["systems"][name]["change"]["mean"] for name in gated}
        if failed := [f"{name} lost {drop:.3f}" for name, drop in drops.items() if drop > max_drop]:
            note(f"Recall fell by more than {max_drop}: {', '.join(failed)}.")
            raise typer.Exit(1)
