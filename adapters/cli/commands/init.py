"""`skillbook init`, and the files that it writes."""

import json
import os
import shlex
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from adapters.cli.output import BAD_USAGE, fail, say

commands = typer.Typer()

_SECRETS = """\
# Secrets. Keep this file out of version control.

# From the Slack app's OAuth & Permissions page (xoxb-...).
SLACK_BOT_TOKEN=
# For Socket Mode: Basic Information > App-Level Tokens, with the scope connections:write (xapp-...).
SLACK_APP_TOKEN=
# For HTTP mode: Basic Information > Signing Secret.
SLACK_SIGNING_SECRET=

# The key of the provider in model.name.
{providers}
"""


@commands.command()
def init(
    context: typer.Context,
    approver: Annotated[
        list[str] | None,
        typer.Option(metavar="ID", help="A member (U…) or user group (S…) that may change skills. Repeat for more."),
    ] = None,
) -> None:
    """Write starter settings, and a .env for the secrets. Never overwrites."""
    from pydantic import ValidationError

    from app.model.providers import DOTENV
    from app.settings import DEFAULT_FILE, People

    ids = list(dict.fromkeys(each.upper() for given in approver or () for each in given.replace(",", " ").split()))
    groups = [each for each in ids if each.startswith("S")]
    try:
        people = People(users=tuple(each for each in ids if each not in groups), groups=tuple(groups))
    except ValidationError:
        fail(
            "--approver takes an id, not a name: a member's, like U012AB3CD (profile > ⋮ > Copy member ID), "
            "or a user group's, like S012AB3CD.",
            BAD_USAGE,
        )
    file: Path = context.obj or DEFAULT_FILE
    if os.path.lexists(file):
        fail(f"{file} already exists, and was left as it is. Edit it, or name another file with --config.")
    secrets = file.parent / ".env"
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        _create(file, _starter_settings(people.users, people.groups), 0o644)
        say(f"Wrote {file}")
        with suppress(FileExistsError):
            _create(secrets, _SECRETS.format(providers=DOTENV), 0o600)
            say(f"Wrote {secrets}")
    except OSError as error:
        fail(f"Cannot write {error.filename or file}: {error.strerror}.")
    skillbook = f"skillbook --config {shlex.quote(str(file))}" if context.obj else "skillbook"
    say(
        f"\nNext:\n  1. Paste the output of `{skillbook} manifest` at https://api.slack.com/apps > Create New App.\n"
        f"  2. Install the app, and put its tokens in {secrets}.\n"
        f"  3. Run `{skillbook} doctor`, then `{skillbook} run`.\n"
        "  4. Invite the bot to a channel, and run `/skillbook setup` there."
    )
    if not people:
        say(f"\nNobody can change skills from Slack until you add an id to slack.approvers in {file}.")


def _create(file: Path, text: str, mode: int) -> None:
    with open(file, "x", encoding="utf-8", opener=lambda path, flags: os.open(path, flags, mode)) as out:
        out.write(text)


def _starter_settings(users: Sequence[str], groups: Sequence[str]) -> str:
    from app.settings.sections import DEFAULT_SEARCH_MODEL

    return f"""\
# Skillbook's settings. `skillbook doctor` checks them; docs/reference/settings.md lists every key.
# Secrets go in .env beside this file, or in the environment.
# A team sets up its own channel in Slack, with /skillbook setup. What this file sets for a channel wins.

scope = "channel"  # who shares a set of skills: channel | user | adapter | agent
data_dir = "data"

[model]
# With no model, the bot gives the skill that fits, or says that it has none.
# name = "anthropic:<model>"  # or another provider in docs/models.md
# base_url = "http://127.0.0.1:11434/v1"  # any Chat Completions server; name is then that server's own

[search]
# Finds skills by meaning as well as by words. A hub id, which is fetched once, or a folder. Remove it for words alone.
model = "{DEFAULT_SEARCH_MODEL}"

[slack]
mode = "socket"  # socket needs no public address; http needs http.public_url
# Who may change skills, by member id (U...) and user group id (S...). With nobody, skills are read-only.
approvers = {{ users = {json.dumps(list(users))}, groups = {json.dumps(list(groups))} }}
# Who may also choose a channel's own approvers in Slack, and turn on the tools that have offer = true.
# admins = {{ users = [], groups = [] }}
# Who may talk to the bot. Empty lists mean any channel that it is invited to, and any full member.
# allow = {{ channels = [], users = [], groups = [], dms = true, guests = false, external = false }}

[skills]
enabled = true
# write_policy = "approvers"  # auto | approvers | off
"""
