"""MkDocs hooks: the command reference, and links that work both in the repository and on the site.

The site is docs/, with the README as its home page and every other file that a page links to.
"""

import posixpath
import re
from pathlib import Path

from mkdocs.structure.files import File
from typer.main import get_command

from mnemeter.cli import build_app, sections

ROOT = Path(__file__).parents[1]
LINK = re.compile(r"(?<=\]\()(?!\w+:)[^)#\s]+")
COMMANDS = "<!-- commands -->"


def site_path(path):
    return "index.md" if path == "README.md" else path.removeprefix("docs/")


def source_of(file):
    return Path(file.abs_src_path).relative_to(ROOT).as_posix()


def target(link, source):
    return posixpath.normpath(posixpath.join(posixpath.dirname(source), link))


def on_files(files, config):
    wanted = ["README.md", *map(source_of, files.documentation_pages())]
    for path in wanted:  # grows as it is read
        if site_path(path) not in files.src_uris:
            files.append(File.generated(config, site_path(path), abs_src_path=str(ROOT / path)))
        if path.endswith(".md"):
            linked = {target(link, path) for link in LINK.findall((ROOT / path).read_text("utf-8"))}
            wanted += sorted(one for one in linked - set(wanted) if (ROOT / one).is_file())


def on_page_markdown(markdown, page, **_):
    def moved(link):
        path = site_path(target(link[0], source_of(page.file)))
        return posixpath.relpath(path, posixpath.dirname(page.file.src_uri) or ".")

    markdown = LINK.sub(moved, markdown)
    return markdown.replace(COMMANDS, "\n".join(command_reference())) if COMMANDS in markdown else markdown


def command_reference():
    program = get_command(build_app())
    root = program.context_class(program, info_name="mnemeter", terminal_width=80)
    for section in sections():
        yield f"## {section.TITLE}\n"
        for name in section.COMMANDS:
            yield from help_pages(program.commands[name], name, root)


def help_pages(command, name, parent):
    context = command.context_class(command, info_name=name, parent=parent)
    if hasattr(command, "commands"):
        for word, one in command.commands.items():
            yield from help_pages(one, word, context)
    else:
        yield f"### {context.command_path}\n\n```text\n{command.get_help(context)}\n```\n"
