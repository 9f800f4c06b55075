"""The command line: parse, call, print. `commands/` has a module for each section of `--help`."""

import gc
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from importlib import import_module
from types import ModuleType
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from mnemeter.cli.commands import coding, everyday
from mnemeter.cli.output import note, prepare_streams
from mnemeter.cli.plain_call import plain_values
from mnemeter.llm import endpoint as model_endpoint
from mnemeter.model.errors import MnemeterError

_SECTIONS = """everyday coding correcting improving knowledge project_shelf housekeeping serving evaluating
studying"""
_WAITED_FOR = {"hook": coding.hook, "recall": everyday.recall, "context": everyday.load_context}
"""Commands that may run at every prompt."""
_COULD_NOT_RUN = 2
_INTERRUPTED = 130  # as shells report SIGINT
_PIPE_CLOSED = 141  # and SIGPIPE; typer's own choice, 1, would read as a failed check


def sections() -> list[ModuleType]:
    return [import_module(f"mnemeter.cli.commands.{name}") for name in _SECTIONS.split()]


class _Commands(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        """List the commands by section, each with its first sentence, wrapped and never cut."""
        width = max(map(len, self.commands))
        for section in sections():
            rows = [
                (name.ljust(width), self.commands[name].get_short_help_str(sys.maxsize))
                for name in section.COMMANDS
            ]
            with formatter.section(section.TITLE):
                formatter.write_dl(rows)

    def invoke(self, ctx: Any) -> Any:
        return _excusing(partial(super().invoke, ctx), lambda: ctx.invoked_subcommand == "hook")


def _excusing(run: Callable[[], Any], is_hook: Callable[[], bool]) -> Any:
    """Turn every expected failure into one message and an exit code."""
    try:
        result = run()
        sys.stdout.flush()
    except (Exception, KeyboardInterrupt) as error:
        if isinstance(error, BrokenPipeError):
            _discard_output()
        if is_hook() and getattr(error, "exit_code", None) != 0:
            coding.excuse_hook(error)
            return None
        if not isinstance(error, KeyboardInterrupt | MnemeterError | OSError):
            raise
        raise typer.Exit(_reported(error)) from None
    return result


def _reported(error: BaseException) -> int:
    if isinstance(error, KeyboardInterrupt):
        note("Interrupted.")
        return _INTERRUPTED
    if isinstance(error, BrokenPipeError):
        return _PIPE_CLOSED
    note(f"Error: {error}")
    try:
        sys.stdout.flush()
    except OSError:
        _discard_output()
    return _COULD_NOT_RUN


def _discard_output() -> None:
    """Python flushes standard output again at exit, and would report the same failure."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"mnemeter {version('mnemeter')}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Memory for AI agents, and the harness that measures it."""


def build_app() -> typer.Typer:
    app = typer.Typer(
        cls=_Commands,
        callback=_root,
        no_args_is_help=True,
        epilog="Run `mnemeter COMMAND --help` for a command's options.",
        add_completion=False,
        rich_markup_mode=None,  # importing rich would double the time that --help takes
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    )
    for section in sections():
        for name, command in section.COMMANDS.items():
            if isinstance(command, typer.Typer):
                app.add_typer(command, name=name)
            else:
                app.command(name)(command)
    return app


def main() -> None:
    prepare_streams()
    model_endpoint.announce_retries = False  # standard output is for results
    name, *words = sys.argv[1:] or [""]
    if name not in _WAITED_FOR or (values := plain_values(_WAITED_FOR[name], words)) is None:
        build_app()(args=sys.argv[1:], prog_name="mnemeter")
        return
    from mnemeter.embedding.head_start import loading_apart

    # Python's tidying up, and starting threads for sums this small, would take a fifth of the time.
    gc.disable()
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    code = 0
    try:
        _excusing(loading_apart()(partial(_WAITED_FOR[name], **values)), lambda: name == "hook")
    except typer.Exit as end:
        code = end.exit_code
    with suppress(OSError):
        sys.stderr.flush()
    os._exit(code)  # the store is closed by now
