"""Tokens, their cards and the API, on both databases. Who is who comes from a table; the end-to-end tests ask Slack."""

import asyncio
import re
import time
from contextlib import AsyncExitStack
from dataclasses import dataclass

import pytest
from aiohttp import web
from aiohttp.test_utils import TestClient, TestServer
from sqlalchemy import select, update

from adapters.api import gate
from adapters.api import skills as api
from app.access.permissions import Permissions
from app.access.resolver import AccessResolver
from app.access.setups import Setups
from app.chat.aliases import Aliases
from app.chat.vocabulary import Actor, Channel, ChatRefusedError, ChatUnavailableError, Role
from app.settings import load_settings
from app.skills.ledger import Ledger
from app.skills.library import Library
from app.terminal.connect import Connect
from app.terminal.tokens import MOST_TOKENS, Tokens
from app.work.rate import RateLimit
from skills_store.disk.folder import SkillFolder
from state.db import tables
from state.records import audit, channels
from tests.support.laptop import TOKEN, skill

SETTINGS = '[slack]\napprovers = { users = ["UANN"] }\nallow = { guests = true, external = true }\n'
ON = SETTINGS + "[skills]\nenabled = true\n"


class Workspace:
    team = "T1"

    def __init__(self):
        self.role = {"UGUEST": Role.GUEST, "UOUT": Role.EXTERNAL}
        self.left, self.just_joined = set(), set()
        self.failure = None

    async def actor(self, user, *, fresh=False):
        if self.failure:
            raise self.failure
        return Actor(user, user[1:].lower(), self.role.get(user, Role.MEMBER))

    async def channel(self, channel, *, fresh=False):
        return Channel(channel, channel[1:].lower(), {"C": "channel", "D": "dm", "G": "group_dm"}[channel[0]])

    async def channels_of(self, user, *, fresh=False):
        return frozenset({"CONCALL", "CSUPPORT", "CNEW", "GTRIO"})

    async def members(self, channel, *, fresh=False):
        everyone = {"UANN", "UBOB", "UCAT", *self.role} if channel != "CELSEWHERE" else set()
        return everyone - self.left - (set() if fresh else self.just_joined)

    async def dm_with(self, user):
        return f"D{user[1:]}"


@dataclass
class Bot:
    resolver: AccessResolver
    connect: Connect
    client: TestClient

    async def card(self, user, *words, channel="CONCALL"):
        return repr(await self.connect.answer(await self.resolver.resolve(user, channel), words))

    async def token(self, user="UBOB", channel="CONCALL"):
        """A new token's secret and id."""
        card = await self.card(user, channel=channel)
        return re.search(r"skb_\w+", card)[0], re.search(r"revoke (\w+)", card)[1]

    async def get(self, secret, **headers):
        return await self.client.get("/api/skills", headers={"Authorization": f"Bearer {secret}", **headers})

    async def status(self, secret):
        return (await self.get(secret)).status

    async def names(self, secret):
        return [each["name"] for each in (await (await self.get(secret)).json())["skills"]]


@pytest.fixture
def workspace():
    return Workspace()


@pytest.fixture
def put(tmp_path):
    def put(name, scope="channel/T1/CONCALL", body="Do the thing."):
        folder = tmp_path / "data/skills" / scope / name
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "SKILL.md").write_text(skill(name, body))

    return put


@pytest.fixture
async def start(database, workspace, tmp_path):
    async def start(text=ON):
        (tmp_path / "skillbook.toml").write_text(text)
        settings, aliases = load_settings(tmp_path / "skillbook.toml"), Aliases()
        await database.read(aliases.load)
        permissions = Permissions(settings, workspace, aliases, Setups(settings, aliases, database))
        resolver = AccessResolver(settings, workspace, workspace, permissions, aliases, database)
        library = Library(database, Ledger(database, settings.data_dir), SkillFolder(tmp_path / "data/skills/bundled"))
        tokens = Tokens(settings, database, permissions, resolver, library)
        application = web.Application()
        application.add_routes(api.routes(gate.Gate(tokens), tokens))
        return Bot(
            resolver, Connect(settings, tokens), await stack.enter_async_context(TestClient(TestServer(application)))
        )

    async with AsyncExitStack() as stack:
        yield start


async def test_a_token_reads_its_own_channels_skills_within_the_loadout_and_no_others(start, put):
    put("drain")
    put("outside-the-loadout")
    put("refund", "channel/T1/CSUPPORT")
    put("inherited", "agent")
    put("bundled", "bundled")
    bot = await start(ON + 'also_read = ["agent"]\n[channels.CONCALL]\nskills = ["drain", "inherited", "bundled"]\n')

    body = await (await bot.get((await bot.token())[0])).json()

    assert (body["channel"], body["skills"]) == ("#oncall", [{"name": "drain", "text": skill("drain")}])
    assert await bot.names((await bot.token(channel="CSUPPORT"))[0]) == ["refund"]


async def test_nothing_is_sent_again_until_a_skill_changes(start, put, monkeypatch):
    monkeypatch.setattr("app.skills.library.SWEEP_S", 0)
    for number in range(45):
        put(f"s{number}")
    bot = await start()
    secret, _ = await bot.token()
    first = await bot.get(secret)
    same = {"If-None-Match": first.headers["ETag"]}
    assert first.headers["ETag"] == f'W/"{(await first.json())["version"]}"'
    assert len((await first.json())["skills"]) == 45

    assert (await bot.get(secret, **same)).status == 304
    put("s7", body="Do the other thing.")
    assert (await bot.get(secret, **same)).status == 200


async def test_only_a_hash_is_stored_and_the_audit_trail_has_issue_and_revocation(start, database):
    bot = await start()
    secret, token_id = await bot.token()
    rows = await database.read(lambda connection: connection.execute(select(tables.tokens)).all())
    await bot.card("UANN", "revoke", token_id)

    trail = await database.read(lambda connection: list(audit.trail(connection)))
    assert [(each.event, each.actor) for each in trail] == [("token_issued", "UBOB"), ("token_revoked", "UANN")]
    assert len(rows) == 1
    assert secret[4:] not in repr((rows, trail))


async def test_wrong_expired_and_revoked_tokens_all_get_the_same_answer(start, database):
    bot = await start()
    (expired, _), stale = await bot.token(), update(tables.tokens).values(expires_at=time.time() - 1)
    await database.write(lambda connection: connection.execute(stale))
    revoked, token_id = await bot.token()
    await bot.card("UBOB", "revoke", token_id)

    answers = [await bot.get(each, **{"If-None-Match": "*"}) for each in (TOKEN, expired, revoked, "", "skb_é")]
    answers.append(await bot.client.get("/api/skills"))

    assert {each.status for each in answers} == {401}
    assert len({await each.text() for each in answers}) == 1


@pytest.mark.parametrize(
    ("user", "channel", "settings", "why"),
    [
        ("UGUEST", "CONCALL", ON, "full members"),
        ("UOUT", "CONCALL", ON, "full members"),
        ("UBOB", "CELSEWHERE", ON, "Join it first"),
        ("UANN", "CONCALL", ON + 'write_policy = "auto"', "No one reviews"),
        ("UANN", "CONCALL", ON + '[channels.CONCALL]\nwrite_policy = "auto"', "No one reviews"),
        ("UANN", "CONCALL", SETTINGS, "turned off"),
        ("UBOB", "DBOB", ON, "Ask for it in that channel"),
        ("UBOB", "GTRIO", ON, "Ask for it in that channel"),
    ],
    ids=["guest", "outsider", "not-in-it", "auto", "auto-here", "off", "dm", "group-dm"],
)
async def test_who_gets_no_token_is_told_why(start, user, channel, settings, why):
    card = await (await start(settings)).card(user, channel=channel)

    assert why in card
    assert "skb_" not in card


async def test_a_token_stops_as_soon_as_slack_says_so_and_in_doubt_reads_nothing(start, workspace):
    bot = await start()
    secret, _ = await bot.token()
    assert await bot.status(secret) == 200

    workspace.left.add("UBOB")
    assert (await bot.get(secret, **{"If-None-Match": "*"})).status == 403
    workspace.left.clear()
    workspace.role["UBOB"] = Role.GUEST
    assert await bot.status(secret) == 403
    del workspace.role["UBOB"]
    workspace.failure = ChatRefusedError("user_not_found")
    assert await bot.status(secret) == 403
    workspace.failure = ChatUnavailableError("ratelimited")
    assert await bot.status(secret) == 503


async def test_a_new_token_works_on_a_replica_that_has_not_heard_that_its_owner_joined(start, workspace):
    workspace.just_joined.add("UBOB")
    bot = await start()

    assert await bot.status((await bot.token())[0]) == 200


async def test_a_token_stops_when_the_settings_no_longer_allow_it(start):
    secret, _ = await (await start()).token()

    for changed in (
        SETTINGS,
        ON + 'write_policy = "auto"',
        ON + 'scope = "agent"',
        ON.replace("guests = true", 'users = ["UANN"]'),
        ON.replace("guests = true", 'channels = ["CSUPPORT"]'),
    ):
        assert await (await start(changed)).status(secret) == 403
    assert await (await start(ON + 'write_policy = "off"')).status(secret) == 200


@pytest.mark.parametrize("channel", ["CONCALL", "DBOB"])
@pytest.mark.parametrize(("level", "name"), [("user", "bobs"), ("agent", "shared")])
async def test_under_another_scope_a_token_reads_what_its_owner_would_write_to(start, put, level, name, channel):
    put("bobs", "user/T1/UBOB")
    put("anns", "user/T1/UANN")
    put("shared", "agent")
    bot = await start(ON + f'scope = "{level}"')

    assert await bot.names((await bot.token(channel=channel))[0]) == [name]


async def test_a_token_follows_its_channel_to_a_new_id(start, put, database):
    put("drain")
    secret, token_id = await (await start()).token()
    await database.write(channels.add_alias, "CONCALL", "CNEW")
    bot = await start()

    assert await bot.names(secret) == ["drain"]
    assert token_id in await bot.card("UANN", "list", channel="CNEW")


async def test_people_manage_their_own_tokens_and_approvers_the_channels(start):
    bot = await start()
    bobs, elsewhere, cats = await bot.token(), await bot.token(channel="CSUPPORT"), await bot.token("UCAT")

    async def listed(user):
        card = await bot.card(user, "list")
        assert "skb_" not in card
        return [token for token in (bobs, elsewhere, cats) if token[1] in card]

    assert await listed("UBOB") == [bobs, elsewhere]
    assert await listed("UANN") == [bobs, cats]
    assert "Nothing was revoked" in await bot.card("UBOB", "revoke", cats[1])
    assert "Nothing was revoked" in await bot.card("UANN", "revoke", elsewhere[1])
    await bot.card("UBOB", "revoke", "all")
    assert [await bot.status(secret) for secret, _ in (bobs, elsewhere, cats)] == [401, 200, 200]
    await bot.card("UANN", "revoke", "all")
    assert [await bot.status(secret) for secret, _ in (elsewhere, cats)] == [200, 401]


async def test_a_slip_of_the_hand_makes_no_token_and_revokes_none(start):
    bot = await start()
    secret, _ = await bot.token()

    for words in (["revoke"], ["lst"], ["revoke", "all", "now"]):
        assert "How to connect" in await bot.card("UBOB", *words)
    assert secret not in await bot.card("UBOB", "revoke", secret)
    assert await bot.status(secret) == 200


async def test_tokens_do_not_pile_up(start):
    bot = await start()
    for _ in range(MOST_TOKENS):
        await bot.token()

    assert "Revoke one first" in await bot.card("UBOB")


@pytest.mark.parametrize(
    ("http", "url"),
    [
        ('public_url = "https://bot.example/"', "https://bot.example"),
        ('host = "0.0.0.0"\nport = 8080', "http://127.0.0.1:8080"),
        ('host = "::1"', "'http://[::1]:3000'"),
    ],
)
async def test_the_card_has_the_line_to_run_without_the_token_in_it(start, http, url):
    card = await (await start(f"{ON}[http]\n{http}")).card("UBOB")

    assert f"Code(text={f'skillbook connect {url}'!r})" in card
    assert ("public_url" in card) == ("https" not in url)


async def test_a_flood_is_limited_and_locks_no_one_else_out(start):
    bot = await start()
    (busy, _), (calm, _) = await bot.token(), await bot.token("UCAT")

    guesses = await asyncio.gather(*(bot.get(f"skb_{number}") for number in range(gate.WRONG_BURST + 10)))
    repeats = await asyncio.gather(*(bot.status(busy) for _ in range(gate.BURST + 10)))

    assert ({each.status for each in guesses}, set(repeats)) == ({401, 429}, {200, 429})
    assert all(int(each.headers["Retry-After"]) > 0 for each in guesses if each.status == 429)
    assert await bot.status(calm) == 200


def test_the_limit_lifts_with_time_and_remembers_only_so_many_callers():
    now = 0
    limit = RateLimit(2, 6, callers=3, clock=lambda: now)
    assert [limit.wait("a") for _ in range(3)] == [0, 0, 10]
    now = 10
    assert [limit.wait("a") for _ in range(2)] == [0, 10]

    assert [limit.wait(caller) for caller in "bcda"] == [0, 0, 0, 0]
