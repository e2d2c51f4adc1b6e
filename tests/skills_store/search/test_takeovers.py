"""Which alerts a change takes from other skills."""

import pytest

from skills_store.search.takeovers import Claims, takeovers


def skill(name, body="Do it.", finds=None):
    metadata = f"metadata:\n  finds: '{finds}'\n" if finds else ""
    return Claims.of(name, f"---\nname: {name}\ndescription: Help.\n{metadata}---\n\n{body}\n".encode())


OTHERS = [
    skill("disk-full"),
    skill("pods", "For KubePodCrashLooping, with PostgreSQL and TargetDown."),
    skill("queue", finds="Queue*"),
]


@pytest.mark.parametrize(
    ("new", "taken"),
    [
        (skill("notes", "# KubePodCrashLooping\n\nDo it."), {"KubePodCrashLooping": ("notes",)}),
        (skill("notes", "Unlike KubePodCrashLooping, this is about PostgreSQL."), {}),
        (skill("notes", "## PostgreSQL\n\nDo it."), {}),
        (skill("notes", "Also see TargetDown."), {"TargetDown": ()}),
        (skill("diskfull", "For DiskFull."), {"DiskFull": ("disk-full", "diskfull")}),
        (skill("notes", finds="Disk*"), {"DiskFull": ("notes",)}),
        (skill("notes", finds="QueueDeep"), {"QueueDeep": ("notes",)}),
        (skill("notes", finds="NodeGone"), {}),
        (skill("queue-stuck"), {}),
    ],
)
def test_a_new_skill_is_said_to_take_only_what_is_an_alert_and_had_a_runbook(new, taken):
    fired = {"TargetDown": "pods", "DiskFull": "disk-full"}

    found = takeovers(Claims(new.name), new, [each.index() for each in OTHERS], lambda *_: True, fired)

    assert {each.alert: each.runbooks for each in found} == taken
