"""The operator's commands know what a channel reads by consent."""

from tests.support.git import runbook
from tests.support.setups import ADMIN, READS, SETTINGS, set_up


async def test_an_import_says_that_it_takes_an_alert_from_a_skill_that_is_read_by_consent(bot, room, tmp_path):
    bot.put("pods", "For KubePodCrashLooping.")
    (file := tmp_path / "kube-pod-crash-looping.md").write_text(runbook(file.stem))
    await bot.start(SETTINGS)
    await set_up(bot, {READS: ["#oncall"]}, ADMIN)

    done = await bot.cli("skills", "import", file, "--scope", room)

    assert "from pods" in done.stdout + done.stderr
