"""The manual's links lead somewhere, its reference leaves nothing out, and the README's way from git works as typed."""

import os
import re
import subprocess
import sys
from pathlib import Path
from typing import get_args

import pytest
from markdown_it import MarkdownIt
from pydantic import BaseModel
from typer.main import get_command

from adapters.cli.main import cli
from app.settings import Settings
from app.settings.root import DERIVED
from tests.support.paths import ROOT

REFERENCE = ROOT / "docs" / "reference"
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]


def tokens(page):
    return MarkdownIt().enable("table").parse(page.read_text())


def links(page):
    """Each relative link or picture, as its file and its anchor."""
    for token in (child for block in tokens(page) for child in block.children or ()):
        target = token.attrs.get("href") or token.attrs.get("src")
        if target and "://" not in target:
            path, _, anchor = target.partition("#")
            yield (page.parent / path).resolve() if path else page, anchor


def anchors(page):
    """As GitHub makes them."""
    found = tokens(page)
    headings = [found[at + 1].content for at, token in enumerate(found) if token.type == "heading_open"]
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def keys(kind):
    """Of a table of the settings, and of every table inside it."""
    if isinstance(kind, type) and issubclass(kind, BaseModel):
        return {key for name, field in kind.model_fields.items() for key in (name, *keys(field.annotation))}
    return {key for inner in get_args(kind) for key in keys(inner)}


def commands(group):
    for name, command in group.commands.items():
        yield from [f"{name} {inner}" for inner in commands(command)] if hasattr(command, "commands") else [name]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_every_link_and_picture_leads_somewhere(page):
    dead = [
        f"{file}#{anchor}"
        for file, anchor in links(page)
        if not file.exists() or (anchor and anchor not in anchors(file))
    ]
    assert dead == []


def test_the_readme_leads_to_every_page_and_every_picture_is_shown():
    assert set(PAGES[1:]) - {file for file, _ in links(PAGES[0])} == set()
    assert set((ROOT / "docs" / "images").iterdir()) - {file for page in PAGES for file, _ in links(page)} == set()


def test_the_reference_names_every_setting():
    text = (REFERENCE / "settings.md").read_text()
    wanted = keys(Settings) - set(DERIVED)
    assert {"quiet_s", "propose_to", "push_to", "auto_approve", "choices"} <= wanted
    assert [key for key in wanted if not re.search(rf"\b{key} =|`{key}`|[\[.]{key}[\].]", text)] == []


def test_the_reference_names_every_command():
    text = (REFERENCE / "commands.md").read_text()
    wanted = list(commands(get_command(cli)))
    assert {"run", "skills purge"} <= set(wanted)
    assert [name for name in wanted if not re.search(rf"`{name}( [A-Z]+)*`", text)] == []


def test_the_readmes_commands_bring_a_runbook_from_git_to_the_sandbox(tmp_path):
    script = re.search(r"```sh\n\. \.venv/bin/activate\n(git init.*?)```", PAGES[0].read_text(), re.S)[1]
    (tmp_path / ".gitconfig").write_text("[user]\nname = Newcomer\nemail = newcomer@example.com\n")
    environment = {"HOME": str(tmp_path), "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}

    (oncall := tmp_path / ".skillbook-dev/skills/channel/T0SANDBOX/C0ONCALL").mkdir(parents=True)  # as the sandbox does

    subprocess.run(["sh", "-ec", script], cwd=tmp_path, env=environment, check=True)

    assert "Restart the Kafka consumer" in (oncall / "kafka-consumer-lag/SKILL.md").read_text()
