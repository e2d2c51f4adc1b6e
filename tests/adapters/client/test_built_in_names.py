"""A channel's skill does not take the place of a coding CLI's own."""

import json

import pytest

from adapters.client.pull import pull
from adapters.client.record import RECORD
from skills_store.format.document import digest
from tests.adapters.client.test_connections import bodies, connect, laptop, pulled  # noqa: F401
from tests.adapters.client.test_pull import channel
from tests.support.laptop import skill

# ruff: noqa: F811


@pytest.mark.parametrize("name", ["code-review", "debug", "clear", "synced", "skill-creator"])
async def test_a_skill_with_a_built_in_name_gets_its_channel_in_front(laptop, connect, name):
    await connect("#oncall", **{name: "Ours."}, drain="Node.")

    done = await laptop.skillbook("pull", "out")

    assert bodies(laptop) == {f"oncall-{name}": "Ours.", "drain": "Node."}
    assert f"{name} is oncall-{name}" in done.stdout
    assert "2 unchanged" in (await laptop.skillbook("pull", "out")).stdout


async def test_a_prefix_does_not_spell_a_built_in_name_either(laptop, connect):
    await connect("#oncall", review="First.")
    await connect("#security", review="Second.")
    assert await pulled(laptop) == {"review": "First.", "security-2-review": "Second."}


async def test_a_copy_that_was_pulled_under_such_a_name_goes_on_following_its_channel(laptop, connect):
    pull([channel({"code-review": skill("code-review", "Old.")})], laptop.home / "out")
    await connect("#oncall", **{"code-review": "New."})
    assert await pulled(laptop) == {"code-review": "New."}

    (laptop.home / "out/code-review/SKILL.md").unlink()
    assert await pulled(laptop) == {"oncall-code-review": "New."}


async def test_a_prefix_conforms_to_the_specification_but_for_a_copy_that_has_the_older_spelling(laptop, connect):
    (file := laptop.home / "out/team_a-debug/SKILL.md").parent.mkdir(parents=True)
    file.write_text(skill("team_a-debug", "Old."))
    written = {"scope": "#team_a", "channel": "#team_a", "digests": [digest(file.read_bytes())], "name": "debug"}
    (laptop.home / "out" / RECORD).write_text(json.dumps({"team_a-debug": written}))
    await connect("#team_a", debug="New.", verify="Check.")

    assert await pulled(laptop) == {"team_a-debug": "New.", "team-a-verify": "Check."}
