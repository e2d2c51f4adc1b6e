"""In lookup mode, a form is offered only where someone could save it."""

import pytest

from state.db import tables
from tests.support.model import fails
from tests.support.review import BODY, records
from tests.support.talk import ask

pytestmark = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)


@pytest.mark.parametrize(
    ("settings", "is_open"),
    [({}, True), ({"skills": {"write_policy": "off"}}, False), ({"slack": {"approvers": None, "admins": None}}, False)],
)
async def test_read_only_skills_get_no_button_and_no_draft_is_kept(model, bot, settings, is_open):
    bot.put("disk-full", BODY, "Free space on a full disk.")
    model.answer_with(lambda _: fails(401))
    await bot.start(settings)

    found, missed = await ask(bot, "the disk is full"), await ask(bot, "marmalade is down")

    assert found.buttons == ["Run", "Wrong", *["Edit"] * is_open] and missed.buttons == ["New skill"] * is_open
    with records(bot) as connection:
        assert len(connection.execute(tables.drafts.select()).all()) == is_open
