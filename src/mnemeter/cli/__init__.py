"""The command line: parse, call, print. `commands/` has a module for each section of `--help`."""

import gc
import os
import sys
from contextlib import suppress
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from mnemeter.cli.commands import (
    coding,
    correcting,
    evaluating,
    everyday,
    housekeeping,
    improving,
    knowledge,
    project_shelf,
    serving,
    studying,
)
from mnemeter.cli.output import note, use_utf8_in_pipes
from mnemeter.llm import endpoint as model_endpoint
from mnemeter.model.errors import MnemeterError

SECTIONS = (
    everyday,
    coding,
    correcting,
    improving,
    knowledge,
    project_shelf,
    housekeeping,
    serving,
    evaluating,
    studying,
)

_WAITED_FOR = ("hook", "recall", "context")
"""Commands that may run at every prompt."""
_COULD_NOT_RUN = 2
_INTERRUPTED = 130  # as shells report SIGINT
_PIPE_CLOSED = 141  # and SIGPIPE; typer's own choice, 1, would read as a failed check


class _Commands(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        """List the commands by section, each with its first sentence, wrapped and never cut."""
        width = max(map(len, self.commands))
        for section in SECTIONS:
            rows = [
                (name.ljust(width), self.commands[name].get_short_help_str(sys.maxsize))
                for name in section.COMMANDS
            ]
            with formatter.section(section.TITLE):
                formatter.write_dl(rows)

    def invoke(self, ctx: Any) -> Any:
        """Turn every expected failure into one message and an exit code."""
        try:
            result = self._run(ctx)
        except KeyboardInterrupt:
            note("Interrupted.")
            raise typer.Exit(_INTERRUPTED) from None
        except BrokenPipeError:
            _discard_output()
            raise typer.Exit(_PIPE_CLOSED) from None
        except (MnemeterError, OSError) as error:
            note(f"Error: {error}")
            try:
                sys.stdout.flush()
            except OSError:
                _discard_output()
            raise typer.Exit(_COULD_NOT_RUN) from None
        return result

    def _run(self, ctx: Any) -> Any:
        try:
            result = super().invoke(ctx)
            sys.stdout.flush()
        except (Exception, KeyboardInterrupt) as error:
            if ctx.invoked_subcommand != "hook" or getattr(error, "exit_code", None) == 0:
                raise
            if isinstance(error, BrokenPipeError):
                _discard_output()
            coding.excuse_hook(error)
            return None
        return result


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


def build_app(only: str | None = None) -> typer.Typer:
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
    for section in SECTIONS:
        for name, command in section.COMMANDS.items():
            if only not in (None, name):
                continue
            if isinstance(command, typer.Typer):
                app.add_typer(command, name=name)
            else:
                app.command(name)(command)
    return app


def main() -> None:
    use_utf8_in_pipes()
    model_endpoint.announce_retries = False  # standard output is for results
    arguments = sys.argv[1:]
    if not arguments or arguments[0] not in _WAITED_FOR:
        build_app()(args=arguments, prog_name="mnemeter")
    # Python's tidying up, and starting threads for sums this small, would take a fifth of the time.
    gc.disable()
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    try:
        build_app(only=arguments[0])(args=arguments, prog_name="mnemeter")
    except SystemExit as end:  # the store is closed by now
        with suppress(OSError):
            sys.stdout.flush()
            sys.stderr.flush()
        os._exit(0 if arguments[0] == "hook" else int(end.code or 0))
