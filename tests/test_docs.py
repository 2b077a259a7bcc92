"""The manual's links lead somewhere, its settings load, and it names every tool and owner command."""

import re
import tomllib
from pathlib import Path

import pytest

from heedful.bot.owner.commands import COMMANDS
from heedful.bot.settings_file import validated
from heedful.bot.tools import TOOLS

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])


def prose(page):
    return re.sub(r"(?ms)^ *```.*?^ *```", "", page.read_text("utf-8"))


def anchors(page):
    """As GitHub makes them from headings."""
    headings = re.findall(r"(?m)^#+ (.*)", prose(page))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def leads_somewhere(page, link):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or anchor in anchors(target))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_to_a_file_and_a_heading(page):
    links = re.findall(r"\]\((?!\w+:)([^)\s]+)\)", re.sub(r"`[^`\n]*`", "", prose(page)))
    assert [link for link in links if not leads_somewhere(page, link)] == []


@pytest.mark.parametrize("name", ["discord", "files", "hosts", "matrix", "models", "slack"])
def test_the_examples_of_settings_load(name):
    examples = re.findall(r"(?s)```toml\n(.*?)```", (ROOT / f"docs/{name}.md").read_text("utf-8"))
    assert examples
    for example in examples:
        assert validated(tomllib.loads(example)).model_fields_set


def test_every_tool_is_listed():
    listed = re.findall(r"`(\w+)", prose(ROOT / "docs/bot.md"))
    assert {tool.name for tool in TOOLS} - set(listed) == set()


def test_every_owner_command_is_listed():
    listed = re.findall(r"`/(\w+)", prose(ROOT / "docs/platforms.md"))
    assert set(COMMANDS) - set(listed) == set()
