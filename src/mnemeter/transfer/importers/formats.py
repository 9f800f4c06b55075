"""The table of formats, and which of them each file is in."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from mnemeter.model import checks
from mnemeter.model.errors import InvalidInput
from mnemeter.transfer.importers import (
    chatgpt,
    claude_ai,
    claude_code,
    codex,
    deerflow,
    json_rows,
    letta,
    markdown,
    mcp_memory,
    mem0,
    plain_text,
    sharegpt,
    slack,
    table,
    telegram,
    whatsapp,
    zep,
)
from mnemeter.transfer.importers.reading import Reader
from mnemeter.transfer.importers.sources import Source


@dataclass(frozen=True, slots=True)
class Format:
    name: str
    reader: Reader
    side_files: str = ""
    """A pattern for the account and index files of an export, as paths from the export's folder."""
    depth: int = 0
    """How many folders down in the export its chats lie."""
    document: bool = False
    """Whether importing a file again replaces its notes, where a log's would be added to."""


FORMATS = (
    Format("chatgpt", chatgpt, chatgpt.SIDE_FILES),
    Format("claude-ai", claude_ai, claude_ai.SIDE_FILES),
    Format("claude-code", claude_code, claude_code.SIDE_FILES),
    Format("codex", codex),
    Format("slack", slack, slack.SIDE_FILES, depth=1),
    Format("telegram", telegram, telegram.SIDE_FILES),
    Format("whatsapp", whatsapp, whatsapp.SIDE_FILES),
    Format("sharegpt", sharegpt, sharegpt.SIDE_FILES),
    Format("letta", letta),
    Format("mcp-memory", mcp_memory),
    Format("deerflow", deerflow),
    Format("zep", zep),
    Format("mem0", mem0),
    Format("json", json_rows),
    Format("csv", table),
    Format("markdown", markdown, document=True),
    Format("text", plain_text),
)
"""The first that recognises a file reads it, so the general ones come last."""

GENERAL = ("json", "csv", "markdown", "text")
NAMES = tuple(format.name for format in FORMATS)
KNOWN = f"The formats are {', '.join(NAMES)}; --format names one."

File = tuple[Source, Format]


def choose_formats(sources: Sequence[Source], name: str | None) -> tuple[list[File], dict[Path, str]]:
    """Each file with its format, and why each of the others is passed over."""
    asked = None if name is None else FORMATS[NAMES.index(checks.choice(name, "--format", NAMES))]
    files, passed = list[File](), dict[Path, str]()
    for source in sources:
        if not (source.named or source.kind):
            is_zip = source.path.suffix.lower() == ".zip"
            passed[source.path] = "a zip is read only if you name it" if is_zip else _NOT_TEXT
        elif format := _format_of(source, asked):
            files.append((source, format))
        else:
            raise InvalidInput(f"Cannot tell what {source.path} holds. {KNOWN}")
    passed |= _side_files(files, sources)
    files = [file for file in files if file[0].path not in passed]
    if asked and asked.name not in GENERAL:
        if not any(format is asked for _, format in files):
            return [(source, asked) for source, _ in files], passed
        passed |= {source.path: f"not in the format {name}" for source, found in files if found is not asked}
    return [file for file in files if file[0].path not in passed], passed


_NOT_TEXT = "not CSV, JSON, Markdown or text"


def _format_of(source: Source, asked: Format | None) -> Format | None:
    if asked and (source.named or asked.name in GENERAL):
        is_markdown = asked.name == "text" and source.kind == "markdown"  # "text" has always meant both
        return FORMATS[NAMES.index("markdown")] if is_markdown else asked
    glance = replace(source)  # a copy, so that the heads of many files are not all kept
    return next((format for format in FORMATS if format.reader.recognises(glance)), None)


def _side_files(files: Sequence[File], sources: Sequence[Source]) -> dict[Path, str]:
    """One known side file shows that a folder is an export, so the other JSON at its top is too."""
    exports = defaultdict[Path, set[Format]](set)
    for source, format in files:
        if format.side_files:
            exports[source.path.absolute().parents[: format.depth + 1][-1]].add(format)
    claimed = {source.path for source, format in files if format.name not in GENERAL}
    found, evident, loose = dict[Path, Format](), dict[Path, Format](), list[Path]()
    for source in sources if exports else ():
        if source.path in claimed:
            continue
        path = source.path.absolute()
        for folder in path.parents:
            for format in exports.get(folder, ()):
                if re.fullmatch(format.side_files, path.relative_to(folder).as_posix()):
                    found[source.path] = evident[folder] = format
        if path.suffix == ".json" and not source.named:
            loose.append(source.path)
    found |= {path: evident[path.absolute().parent] for path in loose if path.absolute().parent in evident}
    return {path: f"a side file of the {format.name} export" for path, format in found.items()}
