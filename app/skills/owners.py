"""Who a skill's `owner` names. Anyone can write that text, so the caller checks what they may see."""

import re
from contextlib import suppress

from app.chat.vocabulary import ChatRefusedError, Directory
from app.skills.library import Library
from app.skills.view import SkillView
from skills_store.format.document import decode, parse
from skills_store.format.metadata import OWNER, value_in
from skills_store.problems import UnusableError

MOST_OWNERS = 20  # that are looked up
_ID = re.compile(r"(?:\b(?=[A-Z]*\d)|(?<=<@)|^(?=[UW]\w+$))[UWS][A-Z0-9]{2,20}\b")
_CHANNEL = re.compile(r"<#[^<>]*>|#[\w.-]+")
_HANDLE = re.compile(r"(?<![\w.])@([\w.-]*\w)")


async def owners_of(library: Library, directory: Directory, view: SkillView, name: str) -> list[str]:
    """The ids of those people, and of those groups' members. A channel is no one."""
    owner, named = "", set[str]()
    with suppress(UnusableError):
        if opened := await library.open(view, name):
            owner = _CHANNEL.sub("#", value_in(parse(decode(opened.raw)).fields, OWNER)[:200])
    for each in (ids := _ID.findall(owner)) or _HANDLE.findall(owner) or re.findall(r"^[\w.-]+$", owner):
        with suppress(ChatRefusedError):
            key = each if each in ids else await directory.id_of(each)
            named |= await directory.group(key) if key and key[0] == "S" else {key} if key else set()
    return sorted(named)
