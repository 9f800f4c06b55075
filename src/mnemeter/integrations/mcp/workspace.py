"""Which project a client is working in."""

from collections.abc import Iterable
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname


def detect_project(roots: Iterable[str], folder: Path) -> str | None:
    """The first root's repository or folder, else the repository around `folder`, else none."""
    for root in map(urlsplit, roots):
        path = Path(url2pathname(root.path))
        if root.scheme == "file" and (name := _repository(path) or path.name):
            return name
    return _repository(folder)


def _repository(folder: Path) -> str | None:
    for parent in (folder, *folder.parents):
        marker = parent / ".git"
        try:
            if marker.is_dir():
                return parent.name or None
            if marker.is_file():
                return _main_checkout(marker) or parent.name
        except OSError:
            continue
    return None


def _main_checkout(marker: Path) -> str | None:
    """A linked worktree's .git file says `gitdir: MAIN/.git/worktrees/NAME`."""
    target = marker.read_text("utf-8", "replace").removeprefix("gitdir:").strip()
    match (marker.parent / target).resolve().parts:
        case (*_, name, ".git", "worktrees", _):
            return name
    return None
