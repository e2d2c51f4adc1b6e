"""Sends an edit or a new skill for review, and asks what became of it."""

import json
import os
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from pydantic import BaseModel, Field

from adapters.client import connections, memory
from adapters.client.connection import ClientError, Connection, SetupError
from adapters.client.memory import SentProposal
from adapters.client.record import PulledSkill, read_record
from adapters.client.snapshots import identified
from adapters.client.transport import OfflineError, ask, parsed
from skills_store.format.document import FILE_NAME, decode, encodable, read_file
from skills_store.format.header import Header, read_header
from skills_store.format.portable import MANUAL
from skills_store.format.sameness import same_text
from skills_store.names import spellings_of_name
from skills_store.problems import UnusableError

_NAMED = 5


class ProposalReply(BaseModel):
    """What the bot says of a proposal."""

    status: str
    id: str | None = Field(default=None, pattern=r"^[0-9a-f]{1,64}$")
    link: str | None = None
    warnings: list[str] = []
    note: str | None = None
    left_out: list[str] = []  # keys of the header

    @property
    def is_in_channel(self) -> bool:
        return self.status in ("approved", "unchanged")


class ProposalBase(NamedTuple):
    """What a copy was before it was edited: a revision that the bot finds by one of the digests, or else this text."""

    name: str  # on this machine
    digests: Sequence[str] = ()
    text: str | None = None


def send(
    connection: Connection,
    name: str,
    text: str,
    reason: str | None,
    *,
    pulled: ProposalBase | None = None,
    description: str | None = None,
) -> ProposalReply:
    body = {"name": name, "text": text, "reason": reason, "description": description}
    base = {"pulled": pulled._asdict()} if pulled else {}
    content = encodable(json.dumps(body | base, ensure_ascii=False)).encode()
    try:
        return parsed(connection, ProposalReply, ask(connection, "/api/proposals", content))
    except OfflineError as error:
        raise OfflineError(f"{error} It is safe to send it again: that makes no second card.") from None


def propose_file(
    path: Path, among: Sequence[Connection], channel: str | None, reason: str | None
) -> tuple[ProposalReply, str]:
    """Proposes a skill's file. Returns the bot's reply, and what to tell its author."""
    folder = _skill_folder(path)
    try:
        header = read_header(text := decode(read_file(folder / FILE_NAME)))
    except UnusableError as error:
        raise ClientError(f"{folder / FILE_NAME}: {error}") from error
    written, among = read_record(folder.parent).get(folder.name), [identified(each) for each in among]
    connection = _pulled_by(written, among, channel) if written else for_a_new_skill(among, channel, "--channel")
    name = (written.name or folder.name) if written else spellings_of_name(folder.name).name
    base = _last_approved(connection, folder) or (ProposalBase(folder.name, written.digests) if written else None)
    reply = send(connection, name, text, reason, pulled=base)
    own = _filtered_out(header)
    if written:
        reply.left_out = list(dict.fromkeys([*reply.left_out, *own]))
    lines = [report(reply, name, connection.label)]
    if reply.left_out:
        lines.append("While your copy has that edit, `skillbook pull` leaves it alone.")
    elif own:
        keeps = f"Only the channel keeps {', '.join(own)}."
        lines.append(f"Once it is approved, `pull` puts the filtered copy in its place. {keeps}")
    with memory.amended() as kept:
        kept.sent.append(SentProposal(folder, text, connection.scope, reply.id, whole=not reply.left_out))
    if others := list(islice(_other_files(folder, written), _NAMED + 1)):
        named = ", ".join(others[:_NAMED]) + " and more" * (len(others) > _NAMED)
        lines.append(f"Not sent: {named}. A skill's other files come only from its git repository or an operator.")
    return reply, "\n".join(lines)


def for_a_new_skill(among: Sequence[Connection], channel: str | None, option: str) -> Connection:
    """The connection that is to get it. `option` is how the caller's user names a channel."""
    if channel:
        return named_channel(among, channel)
    if len(among) > 1:
        raise SetupError(f"Say which channel the new skill is for ({option}): {connections.labels(among)}.")
    return among[0]


def named_channel(among: Sequence[Connection], channel: str) -> Connection:
    if (connection := connections.chosen(channel, among)) is None:
        raise SetupError(f"That channel is not connected. These are: {connections.labels(among)}.")
    return connection


def report(reply: ProposalReply, name: str, channel: str) -> str:
    if reply.status == "unchanged":
        lines = [f"Nothing to propose: {name} has no edit that is new to {channel}."]
    elif reply.status != "pending":
        lines = [f"The proposal for {name} in {channel} is {reply.status}. {reply.link or ''}".strip()]
    elif reply.link:
        lines = [f"Proposed {name} in {channel}. Nothing changes until an approver agrees: {reply.link}"]
    else:
        where = "Its card is on its way, or goes to the approvers directly; /skillbook pending lists it."
        lines = [f"Proposed {name} in {channel}. Nothing changes until an approver agrees. {where}"]
    lines += [f"Warning: {warning}" for warning in reply.warnings]
    if reply.left_out:
        lines.append(f"Not sent: {', '.join(reply.left_out)}. Of the header, only the description can be proposed.")
    return "\n".join(lines)


def replies(among: Sequence[Connection], roots: Collection[Path]) -> dict[SentProposal, ProposalReply]:
    """What became of each proposal whose file is in these folders, and is still as it was sent."""
    by_scope, real = {each.scope: each for each in among}, {Path(os.path.realpath(root)) for root in roots}
    found = {}
    for sent in memory.recall().sent:
        if sent.folder.parent in real and (connection := by_scope.get(sent.scope)):
            with suppress(UnusableError, ClientError):
                if same_text(read_file(sent.folder / FILE_NAME), sent.text.encode()):
                    found[sent] = _reply_to(connection, sent)
    return found


def _last_approved(connection: Connection, folder: Path) -> ProposalBase | None:
    """The last approved text from this file since it was pulled. Later edits build on it, however it was merged."""
    for sent in reversed(memory.recall().sent):
        if (sent.folder, sent.scope) == (folder, connection.scope):
            try:
                if _reply_to(connection, sent).is_in_channel:
                    return ProposalBase(folder.name, text=sent.text)
            except OfflineError:
                raise
            except ClientError:  # it is forgotten, so it was not approved; or the token is refused, as `send` will say
                continue
    return None


def _filtered_out(header: Header) -> list[str]:
    """What this header has that a pulled copy's never does."""
    comments = any(line.lstrip().startswith("#") for line in header.lines)
    return [key for key in header.fields if key not in ("name", "description", MANUAL)] + ["comments"] * comments


def _reply_to(connection: Connection, sent: SentProposal) -> ProposalReply:
    if sent.proposal is None:
        return ProposalReply(status="unchanged")
    return parsed(connection, ProposalReply, ask(connection, f"/api/proposals/{sent.proposal}"))


def _skill_folder(path: Path) -> Path:
    if not os.path.lexists(path):
        raise SetupError(f"No such file or folder: {path}")
    folder = Path(os.path.realpath(path.parent if path.name == FILE_NAME else path))
    if not os.path.lexists(folder / FILE_NAME):
        raise SetupError(f"{path} is not a skill. Give a {FILE_NAME}, or the folder that holds it.")
    return folder


def _pulled_by(written: PulledSkill, among: Sequence[Connection], channel: str | None) -> Connection:
    connection = next((each for each in among if each.scope == written.scope), None)
    if connection is None:
        raise ClientError(
            f"It was pulled from {written.channel}, which is not connected. "
            "Run /skillbook connect propose there, and then `skillbook connect URL` here."
        )
    if channel and named_channel(among, channel) != connection:
        raise SetupError(f"It was pulled from {connection.label}. For another channel, propose a copy of its folder.")
    return connection


def _other_files(folder: Path, written: PulledSkill | None) -> Iterator[str]:
    """The skill's other files, but for those that are as `pull` wrote them."""
    for path in folder.rglob("*"):
        within = path.relative_to(folder)
        hidden = any(part.startswith(".") for part in within.parts)
        if str(within) != FILE_NAME and not hidden and path.is_file() and not (written and written.has(path)):
            yield str(within)
