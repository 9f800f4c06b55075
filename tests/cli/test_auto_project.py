"""`--project auto`, in repositories that git itself makes."""

import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from mnemeter import Memory
from mnemeter.api.hosting import view_of
from mnemeter.integrations.workspace import Workspace, find_workspace, project_view
from mnemeter.server.app import create_app
from mnemeter.server.running import serving

AUTO = ("--project", "auto")


def git(folder, *arguments):
    settings = ("user.name=T", "user.email=t@example.com", "protocol.file.allow=always")
    options = [word for setting in settings for word in ("-c", setting)]
    subprocess.run(["git", *options, *map(str, arguments)], cwd=folder, check=True, capture_output=True)


@pytest.fixture
def repository(tmp_path):
    def make(path, remote=None):
        (folder := tmp_path / path).mkdir(parents=True)
        git(folder, "init")
        git(folder, "commit", "--allow-empty", "-m", "Start")
        if remote:
            git(folder, "remote", "add", "origin", remote)
        return folder

    return make


@pytest.fixture
def at(shell, tmp_path, monkeypatch):
    monkeypatch.setenv("MNEMETER_DB", str(tmp_path / "agent.db"))

    def go(folder):
        monkeypatch.chdir(folder)
        return shell

    return go


def save(shell, text, *options):
    return shell.json("remember", text, *AUTO, *options)["scope"]["project"]


@pytest.mark.parametrize("remotes", [(None, None), ("git@a.example:x/api.git", "git@a.example:y/api.git")])
def test_namesakes_keep_their_own_keys(at, repository, remotes):
    one, two = repository("x/api", remotes[0]), repository("y/api", remotes[1])
    at(one)("remember", "SQLite.", "--key", "db")  # each project's own value hides it
    assert save(at(one), "Postgres.", "--key", "db") == "api"
    assert save(at(two), "MySQL.", "--key", "db").startswith("api-")
    assert at(one).texts(*AUTO) == ["Postgres."]
    assert at(two).texts(*AUTO) == ["MySQL."]


def test_worktrees_submodules_and_clones_join_their_repository(at, repository, tmp_path):
    shop = repository("shop")
    git(shop, "submodule", "add", repository("lib"), "vendor/modules/lib")
    git(shop, "commit", "-m", "Add")
    git(shop, "worktree", "add", "../fix")
    git(tmp_path / "fix", "submodule", "update", "--init")
    git(tmp_path, "clone", "shop", "copy")
    git(tmp_path, "clone", "--bare", "shop", "bare.git")
    git(tmp_path / "bare.git", "worktree", "add", "../main")
    folders = ["shop", "shop/vendor/modules/lib", "fix", "fix/vendor/modules/lib", "copy", "main"]
    assert {save(at(tmp_path / folder), folder) for folder in folders} == {"shop"}


@pytest.mark.parametrize("bare", ["shop.git", "shop/.bare", "shop/.git"])
def test_a_bare_clone_is_named_as_its_repository(repository, tmp_path, bare):
    git(tmp_path, "clone", "--bare", repository("source"), bare)
    git(tmp_path / bare, "worktree", "add", tmp_path / "fix")
    assert find_workspace(tmp_path / "fix").name == "shop"


def test_every_spelling_of_a_remote_is_one_and_holds_no_credential(repository):
    shop = repository("shop", "x")
    for url in (
        "git@code.example:Acme/shop.git",
        "code.example:acme/shop",
        "ssh://git@code.example:2222/acme/shop.git",
        "https://ada:p@ss@code.example/acme/shop/",
        "https://code.example/acme/shop.git?token=secret",
    ):
        git(shop, "remote", "set-url", "origin", url)
        assert find_workspace(shop).identity == "code.example/acme/shop"


def test_a_project_survives_a_move_and_a_first_remote_and_can_be_chosen(at, repository, tmp_path):
    save(at(repository("old/shop")), "One.")
    moved = shutil.move(tmp_path / "old", tmp_path / "new") / "shop"
    assert save(at(moved), "Two.") == "shop"
    git(moved, "remote", "add", "origin", "git@code.example:acme/shop")
    assert save(at(moved), "Three.") == "shop"
    assert save(at(repository("clone", "https://code.example/acme/shop")), "Four.") == "shop"
    git(other := repository("other"), "config", "mnemeter.project", "shop")
    assert len(at(other).texts(*AUTO)) == 4


def test_what_earlier_names_hold_is_reachable(at, repository, tmp_path):
    git(shop := repository("shop"), "submodule", "add", lib := repository("lib"))
    at(shop)("remember", "MySQL.", "--key", "db", "--project", "shop")
    at(shop)("remember", "In the submodule.", "--project", "lib")
    with Memory(tmp_path / "agent.db") as memory:
        memory.scope(project="auto").remember("Under auto.")
        assert at(repository("elsewhere/shop")).texts(*AUTO) == ["MySQL.", "Under auto."]
        assert memory.repositories() == {}  # reading takes no name
    save(at(shop), "Postgres.", "--key", "db")
    assert at(shop / "lib").texts(*AUTO) == ["In the submodule.", "Postgres.", "Under auto."]
    save(at(lib), "Of the library itself.")
    assert at(shop / "lib").texts(*AUTO) == ["Postgres.", "Under auto."]


def test_other_commands_follow_and_a_plain_folder_is_no_way_to_erase_all(at, repository, tmp_path):
    (notes := tmp_path / "notes.txt").write_text("Imported.")
    shell = at(repository("shop"))
    shell("import", str(notes), *AUTO, "--dry-run")
    assert not (tmp_path / "agent.db").exists()
    shell("import", str(notes), *AUTO)
    shell("instructions", "Be brief.", *AUTO)
    shell("remember", "Everywhere.")
    assert "own name" in shell.error("keys", "create", *AUTO)
    assert at(repository("other/shop")).texts(*AUTO) == ["Everywhere."]
    assert at(tmp_path).json("erase", "--all", *AUTO) == {"erased": 0}
    assert shell.json("projects") == ["shop"]


def test_namesakes_that_start_together_get_a_project_each(location):
    def join(number):
        workspace = Workspace("api", "/api", remote=f"code.example/{number}/api")
        return view_of(project_view(remote, workspace, writing=True)).project

    with (
        Memory(location, embedder="hashing") as memory,
        serving(create_app(memory, maintain_every=0)) as url,
        Memory(url) as remote,
        ThreadPoolExecutor(4) as pool,
    ):
        names = list(pool.map(join, range(4)))
        assert sorted(names) == list(remote.repositories())
        assert len(set(names)) == 4
        assert list(remote.scope(project="api").repositories()) == ["api"]
        assert remote.scope(max_sensitivity="public").repositories() == {}


@pytest.mark.parametrize("db", ["${HOME}/m.db", "$HOME/m.db", "%APPDATA%/m.db", "a/${env:USER}.db"])
@pytest.mark.parametrize("command", [("remember", "Hello."), ("recall", "hello"), ("mcp",)])
def test_an_unfilled_variable_makes_no_folder(shell, tmp_path, command, db):
    assert "nothing has filled in" in shell.error(*command, "--db", db)
    assert list(tmp_path.iterdir()) == []
