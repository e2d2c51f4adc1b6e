"""Whatever replaces a skill keeps the owner and the review days that it does not set."""

import pytest

from adapters.sandbox import APPROVER
from skills_store.format.document import parse
from tests.support.bot import SCOPE, skill_text
from tests.support.health import with_metadata
from tests.support.review import ask, write
from tests.support.talk import reads

OUTRIGHT = {"skills": {"confirm": "never"}}
NEWER = skill_text("disk-full", "Newer.", "Mine.\nmetadata:\n  finds: DiskFull")
BOTH = {"owner": "sre", "review_days": "90", "finds": "DiskFull"}


@pytest.fixture(autouse=True)
def skill(bot):
    with_metadata(bot, "disk-full", "owner: sre", "review_days: 90")


def metadata(bot):
    assert "Newer." in bot.read("disk-full")
    return parse(bot.read("disk-full")).fields.get("metadata")


@pytest.mark.parametrize(
    ("name", "text", "kept"),
    [
        ("SKILL.md", NEWER, BOTH),
        ("disk-full.md", "---\nmetadata:\n  finds: DiskFull\n---\nNewer.", BOTH),
        ("disk-full.md", "---\ndescription: Mine.\n---\nNewer.", {"owner": "sre", "review_days": "90"}),
    ],
    ids=["whole", "only metadata", "only a description"],
)
async def test_an_upload(slack, bot, name, text, kept):
    await bot.start(OUTRIGHT)

    await slack.mention("save this", user=APPROVER, files={name: text})
    await bot.idle()

    assert metadata(bot) == kept


async def test_the_models_text_with_a_header_of_its_own(bot):
    await bot.start(OUTRIGHT)

    await ask(bot, reads("disk-full"), write("disk-full", NEWER), user=APPROVER)

    assert metadata(bot) == BOTH


async def test_an_import_and_the_next_one(bot, tmp_path):
    file = tmp_path / "disk-full.md"
    file.write_text(NEWER)

    await bot.cli("skills", "import", file, "--scope", SCOPE, "--overwrite", "disk-full")
    assert metadata(bot) == BOTH
    file.write_text(NEWER + "Newest.\n")
    await bot.cli("skills", "import", file, "--scope", SCOPE, "--replace")

    assert metadata(bot) == BOTH and "Newest." in bot.read("disk-full")
    assert "1 unchanged" in (await bot.cli("skills", "import", file, "--scope", SCOPE)).stdout


@pytest.mark.parametrize("name", ["disk-full.md", "SKILL.md"])
async def test_an_import_warns_only_of_what_it_brings_and_by_the_files_own_lines(bot, tmp_path, name):
    file = tmp_path / "disk-full" / name
    file.parent.mkdir()
    for text in ("awk '{print $2}'", "awk '{print $2}'\nawk '{print $3}'"):
        file.write_text(skill_text("disk-full", text))
        (row,) = await bot.records("skills", "import", file, "--scope", SCOPE, "--overwrite", "disk-full")

    (warning,) = row["warnings"]
    assert "$3" in warning and "(line 7," in warning
