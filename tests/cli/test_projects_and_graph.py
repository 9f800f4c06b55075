"""The commands for projects, documents, context, capture and the graph."""

from pathlib import Path

from pypdf import PdfWriter
from pypdf.generic import ContentStream, DictionaryObject, NameObject

SHOP = ("--project", "shop")


def write_pdf(path, text):
    def names(**entries):
        return DictionaryObject({NameObject(f"/{key}"): value for key, value in entries.items()})

    writer = PdfWriter()
    page = writer.add_blank_page(400, 200)
    font = names(Type=NameObject("/Font"), Subtype=NameObject("/Type1"), BaseFont=NameObject("/Helvetica"))
    page[NameObject("/Resources")] = names(Font=names(F1=font))
    content = ContentStream(None, writer)
    content.set_data(f"BT /F1 12 Tf 20 100 Td ({text}) Tj ET".encode())
    page.replace_contents(content)
    writer.write(path)


def test_instructions_make_a_project_and_can_be_removed(shell):
    assert "--project" in shell.error("instructions", "Be brief.")
    shell("instructions", "-", *SHOP, stdin="Answer in French.")
    assert shell("instructions", *SHOP).stdout == "Answer in French.\n"
    assert shell("projects").stdout == "shop\n"
    shell("instructions", "", *SHOP)
    assert shell.json("projects") == []


def test_a_pdf_is_added_listed_searched_and_read(shell):
    write_pdf("runbook.pdf", "To roll back, pull the blue lever.")
    id = shell("documents", "add", "runbook.pdf", *SHOP).stdout.strip()
    assert [(one["id"], one["name"]) for one in shell.json("documents", "list", *SHOP)] == [
        (id, "runbook.pdf")
    ]
    assert "blue lever" in shell("documents", "search", "roll back", *SHOP).stdout
    part = shell("documents", "read", id, "--start", "3", "--length", "4", *SHOP)
    assert part.stdout == "roll\n"
    assert "--start 7" in part.stderr
    assert shell.json("documents", "list", "--project", "other") == []


def test_an_unusable_document_is_refused_and_makes_no_store(shell):
    write_pdf("scan.pdf", "")
    assert "scan.pdf" in shell.error("documents", "add", "scan.pdf", *SHOP)
    assert "--name" in shell.error("documents", "add", "-", *SHOP, stdin="text")
    assert not Path("agent.db").exists()


def test_context_holds_only_its_project_and_keeps_to_the_budget(shell):
    shell("instructions", "Answer in French.", *SHOP)
    shell("remember", "The launch is on Friday.", *SHOP)
    shell("remember", "The launch is on Monday.", "--project", "other")
    printed = shell("context", "When is the launch?", *SHOP)
    assert "Answer in French." in printed.stdout
    assert "Friday" in printed.stdout
    assert "Monday" not in printed.stdout
    assert "of 2000 tokens" in printed.stderr
    assert shell.json("context", "When is the launch?", "--budget", "20", *SHOP)["total_tokens"] <= 20


def test_a_captured_working_state_replaces_the_threads_last(shell):
    for step in ("Ask Ada", "Ask Bob"):
        state = f'{{"state": "blocked", "next_actions": ["{step}"]}}'
        shell("capture", "working_state", state, "--thread", "t1")
    shown = shell("working-state", "t1").stdout
    assert "Ask Bob" in shown
    assert "Ask Ada" not in shown


def test_an_entity_is_related_and_found_as_a_neighbour(shell):
    ada = shell("entity", "Ada Lovelace", "--alias", "Ada").stdout.strip()
    assert shell("entity", "Ada").stdout.strip() == ada
    fact = shell("remember", "The shop runs on Postgres.").stdout.strip()
    edge = shell("relate", ada, "maintains", fact, "--weight", "0.8").stdout
    assert edge.split() == [ada, "maintains", fact, "0.8"]
    assert shell("relations", fact).stdout == edge
    walk = ("graph", "Postgres shop", "--roots", "1")
    assert f"hop 1  {ada}" in shell(*walk).stdout
    assert ada not in shell(*walk, "--hops", "0").stdout
