"""`mnemeter mcp`."""

from dataclasses import replace
from importlib.util import find_spec
from typing import Annotated

import typer

from mnemeter.cli.options import Shared, given, shared_options
from mnemeter.model.errors import InvalidInput


def register(app: typer.Typer) -> None:
    app.command("mcp")(mcp)


@shared_options
def mcp(
    options: Shared,
    budget: Annotated[int, typer.Option(metavar="TOKENS", help="The most that one reply may hold.")] = 2000,
) -> None:
    """Serve memory tools to an MCP client over stdio. --project auto follows the client's folder."""
    if find_spec("mcp") is None:
        raise InvalidInput("MCP needs an extra; run: pip install 'mnemeter[mcp]'")
    from mnemeter.integrations.mcp.stdio import serve
    from mnemeter.model.scope import View

    # The store opens at the first call, but a wrong scope should stop the launch.
    names = given(tenant=options.tenant, user=options.user, agent=options.agent, project=options.project)
    View().narrowed(**names, **given(max_sensitivity=options.max_sensitivity))
    if options.all_projects and options.project is not None:
        raise InvalidInput("Give --project or --all-projects, not both.")
    auto = options.project == "auto"
    fixed = replace(options, project=None) if auto else options
    serve(lambda: fixed.open(create=True), auto_project=auto, budget=budget)
