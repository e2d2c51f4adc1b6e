"""An operator's command says so if it takes an alert from another skill."""

import pytest

from adapters.sandbox import ONCALL, SUPPORT, TEAM
from tests.support.bot import SCOPE, skill_text

THEIRS = f"channel/{TEAM}/{SUPPORT}"
NAME = "kube-pod-crash-looping"


@pytest.mark.parametrize("owner", [SCOPE, THEIRS], ids=["own", "inherited"])
async def test_an_import_names_the_skill_that_had_the_alert(bot, tmp_path, owner):
    bot.put("pods", "For KubePodCrashLooping.", scope=owner)
    bot.configure({"channels": {ONCALL: {"also_read": [SUPPORT]}}})
    files = [tmp_path / f"{name}.md" for name in ("dns", NAME)]
    for file in files:
        file.write_text(skill_text(file.stem, "Some notes."))

    rows = await bot.records("skills", "import", *files, "--scope", SCOPE)

    assert [row["warnings"] for row in rows] == [[], [f"This takes the alert {NAME} from pods."]]


async def test_so_does_a_rename(bot):
    bot.put("pods", "For KubePodCrashLooping.")
    bot.put("notes", "Some notes.")

    done = await bot.cli("skills", "move", "notes", "--scope", SCOPE, "--to-name", NAME)

    assert f"takes the alert {NAME} from pods" in done.stderr
