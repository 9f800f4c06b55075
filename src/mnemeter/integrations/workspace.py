"""Which project a folder belongs to: what `--project auto` means.

The first repository to write under its name keeps that name, and the store remembers which one it was.
"""

from __future__ import annotations

import os
import re
import subprocess
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from hashlib import sha256
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING

from mnemeter.model.names import usual_form

if TYPE_CHECKING:
    from mnemeter.api.memory import Memory

AUTO = "auto"

_NAME_BYTES = 200  # leaves room for a suffix
_ADDRESS = re.compile(r"(?:[\w+]+://)?(?:[^/]*@)?(?P<host>[^/:\\]{2,})(?::\d+/|[:/])/*(?P<path>[^?#]+)")
_SETTINGS = r"^(remote\..*\.url|mnemeter\.project)$"


@dataclass(frozen=True, slots=True)
class Workspace:
    name: str
    place: str
    """The repository's own folder, the same for its worktrees and submodules."""
    remote: str = ""
    chosen: str = ""
    """The project that its git settings name."""
    checkout: str = ""
    """The name of the worktree's or submodule's folder, which mnemeter 0.1 took for the project."""
    is_repository: bool = False

    @property
    def identity(self) -> str:
        return self.remote or self.place


def find_workspace(folder: Path) -> Workspace:
    """The git repository around a folder, or else the folder itself."""
    folder = Path(os.path.realpath(folder))
    for checkout in (folder, *folder.parents):
        with suppress(OSError):
            if (marker := checkout / ".git").is_dir():
                return _repository(marker, checkout)
            if marker.is_file():
                target = marker.read_text("utf-8", "replace").removeprefix("gitdir:").strip()
                return _repository(_outermost(Path(os.path.realpath(checkout / target))), checkout)
    return Workspace(_label(folder.name), _printable(str(folder)))


def client_folder() -> Path | None:
    """Where a coding agent says that it works. One that fills in no placeholder leaves no folder."""
    named = (os.environ.get(name) for name in ("MNEMETER_FOLDER", "CLAUDE_PROJECT_DIR"))
    return next((Path(folder) for folder in named if folder and Path(folder).is_dir()), None)


def project_view(memory: Memory, workspace: Workspace, *, writing: bool) -> Memory:
    """The workspace's project. It also reads what went under a former name that no other repository has."""
    from mnemeter.api.hosting import is_server, location_of

    owners = memory.repositories()
    name = project_name(workspace, owners)
    while writing and not workspace.chosen and owners.get(name) != workspace.identity:
        if memory.scope(project=name).set_repository(workspace.identity, replacing=owners.get(name, "")):
            break
        owners, before = memory.repositories(), owners  # another repository was quicker
        if owners == before:
            break
        name = project_name(workspace, owners)
    former = {workspace.checkout, AUTO} - {"", name, *owners}
    if former and is_server(location_of(memory)):  # a key may refuse to read them; locally, skip the scan
        former.intersection_update(memory.projects())
    return memory.scope(project=name, also=[memory.scope(project=one) for one in sorted(former)])


def project_name(workspace: Workspace, owners: Mapping[str, str]) -> str:
    if workspace.chosen:
        return workspace.chosen
    for identity in (workspace.identity, workspace.place):  # it may have gained its remote since
        if names := sorted(name for name, owner in owners.items() if owner == identity):
            return names[0]
    owner = owners.get(workspace.name)
    moved = owner and not workspace.remote and Path(owner).is_absolute() and not os.path.lexists(owner)
    if workspace.name != AUTO and (owner is None or moved):
        return workspace.name
    return f"{workspace.name}-{sha256(workspace.identity.encode()).hexdigest()[:6]}"


def _outermost(git_folder: Path) -> Path:
    """Git keeps a worktree in REPOSITORY/worktrees/NAME, and a submodule in REPOSITORY/modules/NAME."""
    for outer, inner in pairwise(reversed(git_folder.parents)):
        if inner.name in ("worktrees", "modules") and (outer.name == ".git" or (outer / "HEAD").is_file()):
            return outer
    return git_folder


def _repository(git_folder: Path, checkout: Path) -> Workspace:
    place = git_folder.parent if git_folder.name in (".git", ".bare") else git_folder
    settings = _git_settings(git_folder / "config")
    chosen = settings.pop("mnemeter.project", "").strip()
    url = settings.get("remote.origin.url") or next(iter(settings.values()), "")
    return Workspace(
        name=_label(place.name if place != git_folder else place.name.removesuffix(".git")),
        place=_printable(str(place)),
        remote=_printable(_remote(url, place)) if url else "",
        chosen=chosen,
        checkout=_label(checkout.name),
        is_repository=True,
    )


def _git_settings(config: Path) -> dict[str, str]:
    """Asked of the file, since git refuses to look into a repository that another account owns."""
    command = ["git", "config", "--file", str(config), "--null", "--get-regexp", _SETTINGS]
    try:
        found = subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, cwd=config.anchor, check=False
        )
    except OSError:  # no git on the PATH
        return {}
    entries = (entry.partition("\n") for entry in os.fsdecode(found.stdout).split("\0") if entry)
    return {name: value for name, _, value in entries}


def _remote(url: str, place: Path) -> str:
    """One spelling for SSH, HTTPS and local clones, with no credentials."""
    if ":" in url and not url.startswith("file:") and (address := _ADDRESS.match(url)):
        return f"{address['host']}/{address['path']}".rstrip("/").removesuffix(".git").lower()
    source = Path(os.path.realpath(place / url.removeprefix("file://")))
    return str(source.parent if source.name == ".git" else source)


def _label(name: str) -> str:
    return usual_form(_printable(name)).encode()[:_NAME_BYTES].decode(errors="ignore") or "root"


def _printable(text: str) -> str:
    return "".join(one if one.isprintable() else "?" for one in text)
