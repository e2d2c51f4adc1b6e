"""The manual is short, its links lead somewhere, its reference is whole, and its settings and commands are real.

tests/e2e/test_manual.py runs its examples.
"""

import os
import re
import shlex
import subprocess
import tomllib
from importlib.util import find_spec
from pathlib import Path
from typing import get_args

import pytest
import yaml
from dotenv import dotenv_values
from pydantic import BaseModel
from typer.main import get_command

from adapters.cli.main import cli
from app.settings import Settings, load_settings
from app.settings.root import DERIVED
from tests.support.environment import in_bare_environment
from tests.support.manual import BLOCKS, MANUAL, tokens
from tests.support.paths import ROOT

REFERENCE = ROOT / "docs" / "reference"
PAGES = [*MANUAL, ROOT / "CONTRIBUTING.md", ROOT / "CHANGELOG.md"]
MOST_WORDS = 14_000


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


def parse(words):
    """As the real command does before it runs. A sentence may name a command without what it requires."""
    command, context = get_command(cli), None
    while hasattr(command, "commands") and words:
        context = command.make_context("skillbook", list(words), context)
        if words := command.make_parser(context).parse_args(list(words))[1]:
            command = command.commands[words.pop(0)]
    if words:
        assert command.make_parser(command.context_class(command, context)).parse_args(words)[1] == []


def test_the_manual_is_under_its_limit_of_words():
    counts = {str(page.relative_to(ROOT)): len(page.read_text().split()) for page in MANUAL}  # as `wc -w` counts
    assert sum(counts.values()) < MOST_WORDS, counts


def test_the_readme_opens_with_what_it_is_two_commands_and_one_picture():
    title, what, commands, picture = (each for each in tokens(MANUAL[0])[:10] if each.type in ("inline", "fence"))
    assert title.content == "Skillbook" and what.content.startswith("Skillbook is")
    assert len(commands.content.splitlines()) == 2
    assert [each.type for each in picture.children] == ["image"]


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


@pytest.mark.parametrize("block", [each for each in BLOCKS if each.language == "toml"], ids=str)
def test_every_block_of_settings_loads(block, tmp_path):
    (file := tmp_path / "skillbook.toml").write_text(block.text)
    with in_bare_environment():
        assert tomllib.loads(block.text).keys() <= load_settings(file).model_fields_set


@pytest.mark.parametrize("block", [each for each in BLOCKS if each.language == "dotenv"], ids=str)
def test_every_line_for_dotenv_sets_its_key(block, tmp_path):
    above = [each.text for each in BLOCKS[: BLOCKS.index(block)] if (each.page, each.language) == (block.page, "toml")]
    (file := tmp_path / "skillbook.toml").write_text(above[-1] if above else "")
    with in_bare_environment():
        without = load_settings(file).model_dump()
        for line in block.text.splitlines():
            (tmp_path / ".env").write_text(line)
            [(name, value)] = dotenv_values(tmp_path / ".env").items()
            with in_bare_environment():
                os.environ.pop(name, None)
                loaded = load_settings(file).model_dump()
                assert loaded != without if name.startswith("SKILLBOOK_") else os.environ[name] == value, name


def check_make(words):
    subprocess.run(["make", "--dry-run", *words], cwd=ROOT, check=True, capture_output=True)


def check_docker(words):
    services = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]
    match words:
        case ["compose", "up", "-d", *named] | ["compose", "up", *named]:
            assert set(named) <= set(services)
        case ["compose", "run", "--rm", "--entrypoint", _, service, *_]:
            assert service in services
        case ["compose", "run", "--rm", service, *arguments]:
            assert service in services
            parse(arguments)
        case _:
            pytest.fail(f"Nothing checks docker {shlex.join(words)}")


def check_benchmark(words):
    _, module, *arguments = words
    spec = find_spec(module)
    source = Path((find_spec(f"{module}.__main__") if spec.submodule_search_locations else spec).origin).read_text()
    assert [each for each in arguments if each.startswith("--") and f'"{each}"' not in source] == []


@pytest.mark.parametrize("block", [each for each in BLOCKS if each.is_not_run], ids=str)
def test_a_command_that_is_not_run_names_real_targets_services_and_options(block):
    for program, *words in block.commands:
        {"make": check_make, "docker": check_docker, "python": check_benchmark}[program](words)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_every_command_in_a_sentence_is_a_real_one(page):
    for span in (child for block in tokens(page) for child in block.children or () if child.type == "code_inline"):
        if span.content.startswith("skillbook ") and "…" not in span.content:
            parse(shlex.split(span.content)[1:])


@pytest.mark.parametrize("typed", ["synk", "sync --dry", "skills purge a b", "skills lost", "--conf x run"])
def test_a_wrong_command_would_be_noticed(typed):
    with pytest.raises(Exception, match=r"synk|--dry|'b'|lost|--conf"):
        parse(typed.split())
