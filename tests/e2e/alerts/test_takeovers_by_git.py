"""What git brings says so if it takes an alert from a skill that the channel already had."""

from adapters.sandbox import ONCALL, SUPPORT, TEAM
from tests.support.bot import SCOPE
from tests.support.git import Repository, runbook

THEIRS = f"channel/{TEAM}/{SUPPORT}"


async def test_the_note_names_a_taken_alert_and_a_hidden_inherited_skill(slack, bot, tmp_path):
    bot.put("pods", "For KubePodCrashLooping.", scope=THEIRS)
    bot.put("dns", "Flush it.", scope=THEIRS)
    git = Repository(tmp_path / "team")
    git.commit({f"{name}.md": runbook(name) for name in ("dns", "kube-pod-crash-looping")})

    await bot.start(
        {"git": {"team": {"url": str(git.bare), "scope": SCOPE}}, "channels": {ONCALL: {"also_read": [THEIRS]}}}
    )

    (note,) = await slack.wait_for(lambda: slack.messages(ONCALL))
    assert "dns: This hides the inherited skill" in note.text and "kube-pod-crash-looping from pods" in note.text
