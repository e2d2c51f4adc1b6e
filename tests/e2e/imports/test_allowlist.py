"""A harmless value that looks like a secret, on a line that its repository marks `pragma: allowlist secret`."""

import pytest

from adapters.sandbox import APPROVER
from tests.support.bot import SCOPE
from tests.support.git import Repository
from tests.support.laptop import Laptop, token_for
from tests.support.review import command, form, press, submit
from tests.support.talk import ask, patches, reads, writes

VALUE = "q7Lw" + "2Zr9Xk4T"
LINE = f"password: {VALUE}  # pragma: allowlist secret"
SHOWN = LINE.replace(VALUE, "[redacted]")
PAGE = f"# Demo\n\nReset the demo box.\n\n1. Stop it.\n\n```\n{LINE}\n```\n\n2. Start it.\n"


@pytest.fixture
async def git(bot, tmp_path):
    made = Repository(tmp_path / "team")
    made.commit({"demo.md": PAGE})
    remote = {"url": str(made.bare), "scope": SCOPE, "push_to": "skillbook", "every_s": 0}
    await bot.start({"git": {"team": remote}, "skills": {"confirm": "never"}})
    await bot.cli("sync")
    return made


async def rewrite(bot, text):
    return await ask(bot, "tidy it", reads("demo"), writes("demo", text), user=APPROVER)


async def test_the_model_never_gets_the_value_and_its_edits_keep_it(bot, model, git):
    shown = PAGE.replace(LINE, SHOWN)
    turn = await rewrite(bot, shown.replace("Stop it", "Drain it"))
    assert SHOWN in turn.results[0]
    await ask(bot, "and", patches("demo", f"{SHOWN}\n```\n\n2. Start", f"{SHOWN}\n```\n\n2. Boot"), user=APPROVER)

    assert bot.read("demo").endswith(PAGE.replace("Stop it", "Drain it").replace("Start", "Boot"))
    assert not any(VALUE in result for request in model.requests for result in request.tool_results)
    await bot.cli("sync")
    assert LINE in git.show("demo.md") and "Boot it" in git.show("demo.md")


async def test_a_rewrite_cannot_store_the_mask_and_says_when_it_drops_the_line(bot, git):
    before = bot.read("demo")
    for line in ("password: [redacted]", SHOWN.replace("password", "pass"), f"{SHOWN}\n{SHOWN}"):
        turn = await rewrite(bot, PAGE.replace(LINE, line))
        assert "would be stored in place of an allowlisted value" in turn.text and bot.read("demo") == before

    turn = await rewrite(bot, PAGE.replace(LINE, "login"))
    assert "removes a line with an allowlisted value" in turn.text and VALUE not in bot.read("demo")
    await press(bot, turn.posts[-1], "Undo")
    assert bot.read("demo") == before


async def test_the_form_shows_it_masked_and_keeps_it_and_so_does_a_rename(bot, slack, git):
    assert VALUE not in (await form(slack, "edit demo")).text
    await submit(bot, {"Steps": PAGE.replace(LINE, SHOWN).replace("Stop it", "Drain it")})
    await command(bot, "rename demo box", user=APPROVER)

    assert bot.read("box").endswith(PAGE.replace("Stop it", "Drain it"))


async def test_an_upload_gains_nothing_from_the_pragma(bot, slack, git):
    asked = await slack.mention("save this as other", user=APPROVER, files={"other.md": PAGE})
    await bot.idle()

    assert "unchanged from git or an import" in slack.answers(asked)[0].text and bot.read("other") is None


async def test_a_laptop_can_change_the_lines_around_it_and_not_the_line(bot, slack, git, tmp_path):
    laptop = Laptop(tmp_path / "laptop")
    await laptop.skillbook("connect", bot.url, stdin=await token_for(slack, "connect propose"))
    await laptop.skillbook("pull", "out")
    file = laptop.home / "out/demo/SKILL.md"
    pulled = file.read_text()

    file.write_text(pulled.replace(VALUE, VALUE[::-1]))
    assert "looks like a password" in (await laptop.skillbook("propose", file)).stderr
    file.write_text(pulled.replace("Stop it", "Drain it"))
    assert (await laptop.skillbook("propose", file)).returncode == 0
    async with laptop.mcp() as call:
        assert SHOWN in await call("skill_read", name="demo")
        await call("skill_propose", name="demo", old_text=SHOWN, new_text=f"user: demo\n{SHOWN}", reason="Say who")
    await bot.idle()
    await press(bot, [each for each in slack.messages(SCOPE.split("/")[2]) if "Approve" in each.buttons][-1], "Approve")
    assert f"user: demo\n{LINE}" in bot.read("demo")
