"""`mnemeter tasks`."""

from pathlib import Path
from typing import Annotated

import typer

from mnemeter.cli import studies
from mnemeter.cli.options import AsJson


def register(app: typer.Typer) -> None:
    app.command("tasks")(run_tasks_command)


def run_tasks_command(
    dataset: studies.DatasetPath = None,
    *,
    agent: Annotated[str, typer.Option(help="module:function or openai:MODEL@URL.")],
    grader: Annotated[str, typer.Option(help="f1, exact, module:function or openai:MODEL@URL.")] = "f1",
    system: Annotated[
        list[str] | None, typer.Option(help="As for eval. Repeatable. Default: mnemeter.")
    ] = None,
    k: Annotated[int, typer.Option("-k", help="How many memories to recall.")] = 10,
    runs: Annotated[int, typer.Option(help="How often each question is asked.")] = 3,
    limit: Annotated[int | None, typer.Option(help="Ask this many questions, drawn at random.")] = None,
    history_tokens: Annotated[
        int | None, typer.Option(help="Cut the whole history to its last so many tokens.")
    ] = None,
    temperature: Annotated[float | None, typer.Option(min=0, help="For a model agent.")] = None,
    max_tokens: Annotated[int | None, typer.Option(min=1, help="A model agent's longest answer.")] = None,
    seed: studies.Seed = 0,
    output_dir: studies.OutputDir = Path("mnemeter-tasks"),
    embedder: studies.Embedder = None,
    as_json: AsJson = False,
) -> None:
    """Grade an agent's answers with no memory, recalled memory and the whole history."""
    from mnemeter.evaluation import load_dataset, resolve_systems
    from mnemeter.evaluation.studies import tasks

    settings = tasks.Settings(k=k, runs=runs, limit=limit, history_tokens=history_tokens, seed=seed)
    answering = tasks.resolve_agent(agent, temperature=temperature, max_tokens=max_tokens)
    grading = tasks.resolve_grader(grader)
    systems = resolve_systems(system or ["mnemeter"], embedder=embedder)
    data = load_dataset(dataset)
    with studies.running(output_dir) as progress:
        outcomes = tasks.run_tasks(data, systems, answering, grading, settings, progress)
    studies.finish(tasks.describe_tasks(outcomes), output_dir, as_json)
