"""Every card and modal stays inside Slack's limits. The sandbox refuses one that does not, which fails the test."""

import pytest

from adapters.sandbox import APPROVER, MEMBER
from tests.support.bot import skill_text
from tests.support.paths import SHARED
from tests.support.review import ask, command, form, page, patch, press, propose, reject
from tests.support.talk import deletes

CORPUS = SHARED / "corpus" / "skills"


@pytest.fixture
def database_url():
    """Nothing here depends on the database, so SQLite is enough."""


@pytest.fixture(params=["many lines", "one line", "the largest in the corpus"])
def text(request):
    if request.param == "many lines":
        return skill_text("big", "".join(f"{n}. a <b> & 🚒 `c`\n" for n in range(4500)), "Long & <wide>. " * 66)
    if request.param == "one line":
        return skill_text("big", "<&> 🚒 word " * 9000)
    if not CORPUS.is_dir():
        pytest.skip("needs the corpus in ../shared")
    return max(CORPUS.rglob("SKILL.md"), key=lambda path: path.stat().st_size).read_bytes().decode()


async def test_a_large_skill_is_proposed_reviewed_shown_edited_deleted_and_restored(slack, bot, text):
    await bot.start()
    asked = await slack.mention("save this as big", files={"big.md": text.encode()})
    card = await slack.answer(asked, "too long for a card", button="Approve")
    assert any(post.files for post in slack.answers(asked))
    review = await page(slack, await command(bot, "pending", APPROVER), "Review", APPROVER)
    await page(slack, review, "Next", APPROVER)
    await press(bot, card, "Approve")
    saved = bot.read("big")
    assert not card.buttons and saved.endswith(text[-5000:])

    assert "big" in (await command(bot, "list")).text
    await page(slack, await command(bot, "show big"), "Next")
    assert "Revision 1" in (await page(slack, await command(bot, "history big"), "View")).text
    choice = await form(slack, "edit big", MEMBER)
    way = "Edit part 2" if choice.buttons[:1] == ["Edit part 1"] else "Description, owner and opening"
    assert "Owner" in (await page(slack, choice, way)).values

    _, card = await propose(bot, patch(text[-3100:], "Shorter.\n", name="big"), user=MEMBER)
    await reject(bot, card)
    assert not card.buttons

    asked = await ask(bot, deletes("big"))
    await press(bot, await slack.answer(asked, button="Approve"), "Approve")
    assert bot.read("big") is None
    await press(bot, await slack.answer(asked, button="Undo"), "Undo")
    assert bot.read("big") == saved
