"""The summary in the terminal."""

from __future__ import annotations

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from mnemeter.evaluation.report.document import Document
from mnemeter.evaluation.report.tables import dataset_notes, headline_tables


def literal(text: str) -> Text:
    """Names come from users' files: neither markup nor escape codes take effect."""
    return Text("".join(char if char.isprintable() else ascii(char)[1:-1] for char in text))


def print_summary(document: Document, console: Console) -> None:
    console.print(literal(document["dataset"]["name"]), style="bold")
    for note in dataset_notes(document):
        console.print(literal(note))
    for content in headline_tables(document):
        table = Table(box=box.SIMPLE_HEAD, show_edge=False)
        for position, heading in enumerate(content.header):
            table.add_column(heading, justify="right" if position else "left", overflow="fold")
        for row in content.rows:
            table.add_row(*map(literal, row))
        console.print(Text(f"\n{content.title}", style="bold"), table)
