"""The manual holds together, and names only options that exist."""

import re

import pytest
from harness import ROOT
from manual import anchors_of

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists(), file
        assert not anchor or anchors_of(target).count(anchor) == 1, f"{file}#{anchor}"


def test_the_readme_lists_every_page():
    assert [
        page.name for page in PAGES[1:] if f"(docs/{page.name}" not in PAGES[0].read_text()
    ] == []


def test_every_option_that_is_shown_exists(machine):
    text = "\n".join(page.read_text() for page in PAGES)
    shown = re.findall(r"(?m)^tvtriage ([a-z]+) ((?:(?! -- ).|\n {8})*)", text)
    assert len(shown) > 20
    for command in {command for command, _ in shown}:
        known = machine.run(command, "--help").stdout
        options = re.findall(
            r"--[a-z-]+", " ".join(rest for each, rest in shown if each == command)
        )
        assert [each for each in options if each not in known] == [], command
