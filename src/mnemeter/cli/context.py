"""`mnemeter context` and `eval-context`."""

from typing import Annotated

import typer

from mnemeter.cli.options import Shared, shared_options
from mnemeter.cli.output import note, print_json, say

Budget = Annotated[int, typer.Option(metavar="TOKENS", help="The most tokens that the context may take.")]


def register(app: typer.Typer) -> None:
    app.command("context")(load_context)
    app.command("eval-context")(evaluate_context)


@shared_options
def load_context(
    shared: Shared,
    query: Annotated[str, typer.Argument(help="The message that the model is about to answer.")],
    thread: Annotated[str | None, typer.Option(help="The asking thread, for its working state.")] = None,
    budget: Budget = 2000,
) -> None:
    """Print the blocks to put in a prompt, within a token budget."""
    with shared.open() as memory:
        context = memory.load_context(query, thread=thread, budget=budget)
    if shared.as_json:
        print_json(context.to_dict())
        return
    for line in context.text.splitlines():
        say(line)
    shortened = f"; shortened: {', '.join(context.shortened)}" if context.shortened else ""
    note(f"{context.total_tokens} of {budget} tokens{shortened}")


def evaluate_context(
    dataset: Annotated[
        str | None, typer.Argument(help="A data set, as for `mnemeter eval`. Default: a bundled set.")
    ] = None,
    budget: Budget = 2000,
    embedder: Annotated[str | None, typer.Option(envvar="MNEMETER_EMBEDDER", help="The embedder.")] = None,
    minimum: Annotated[
        float, typer.Option("--min", min=0, max=1, help="Exit 1 if less of the evidence is delivered.")
    ] = 0,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
) -> None:
    """Measure how much of a data set's evidence reaches the prompt."""
    from mnemeter.evaluation.run.naming import open_source
    from mnemeter.evaluation.studies.delivery import measure_delivery

    with open_source(dataset) as source:
        found = measure_delivery(source.dataset, budget, embedder)
    if as_json:
        print_json(found.to_dict())
    else:
        say(f"{found.dataset}: {found.questions:,} questions, {budget:,} tokens each")
        say(f"Evidence delivered: {found.evidence_delivered:.3f}")
        say(f"Questions with all their evidence: {found.all_evidence_delivered:.3f}")
        say(f"Tokens used: mean {found.mean_tokens:,.0f}, most {found.most_tokens:,}")
    if found.evidence_delivered < minimum:
        note(f"That is below the minimum of {minimum}.")
        raise typer.Exit(1)
