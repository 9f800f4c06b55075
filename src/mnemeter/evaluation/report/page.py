"""report.html: one file that loads nothing else."""

from __future__ import annotations

from jinja2 import Environment, PackageLoader, StrictUndefined

from mnemeter.evaluation.report import tables
from mnemeter.evaluation.report.columns import Document


def render_page(document: Document) -> str:
    environment = Environment(
        loader=PackageLoader("mnemeter.evaluation.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template("report.html").render(
        report=document,
        notes=tables.dataset_notes(document),
        tables=[*tables.headline_tables(document), *tables.category_tables(document)],
    )
