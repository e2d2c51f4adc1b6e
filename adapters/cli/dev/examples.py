"""What a newcomer finds in the sandbox: people, channels, skills, two harmless commands, and things to try."""

import sys
from pathlib import Path

from adapters.cli.dev import pretend_services
from adapters.sandbox import APPROVER, MEMBER, MEMBER2, ONCALL, SUPPORT, TEAM, Example, Sandbox
from app.skills.edits import Put
from app.skills.ledger import OPERATOR, Ledger
from app.skills.writer import SkillWriter, Source
from skills_store.scopes import Scope

_SKILLS = Path(__file__).parent / "skills"

APPROVER2, SECURITY = "U0APPROVER2", "C0SECURITY"
APPROVER3, ADMIN = "U0APPROVER3", "U0ADMIN"  # the second team's, who are not in #oncall
APPROVERS = (APPROVER, APPROVER2, APPROVER3, ADMIN)
PAYMENTS, INCIDENT = "C0PAYMENTS", "C0INC101"
ALERTS, ALERTMANAGER = "C0ALERTS", "B0ALERTMANAGER"
ALERTS_SETTINGS = {"bots": [ALERTMANAGER], "quiet_s": 60}


def _alert(label: str, title: str, text: str, channel: str = ALERTS) -> Example:
    attachment = {"title": title, "text": text, "color": "good" if "RESOLVED" in title else "danger"}
    return Example(channel, label, webhook=(ALERTMANAGER, {"username": "Alertmanager", "attachments": [attachment]}))


_DISK = "[FIRING:1] DiskSpaceLow (web-3 warning)", "The disk of web-3 is 93% full.\ninstance = web-3\nmountpoint = /var"

TO_TRY = (
    *(Example(each, text) for each in (PAYMENTS, INCIDENT) for text in ("/invite @skillbook", "/skillbook setup")),
    *(_alert("Fire an alert", *_DISK, each) for each in (ONCALL, ALERTS, SUPPORT, SECURITY, PAYMENTS, INCIDENT)),
    Example(ONCALL, "@skillbook the disk on web-3 is almost full, what do I do?"),
    Example(ONCALL, "/skillbook edit disk-full"),
    Example(ONCALL, "/skillbook history disk-full"),
    Example(ONCALL, "@skillbook save this: to rotate the TLS certificate, run certbot renew, then reload nginx", True),
    Example(ONCALL, "@skillbook is the deploy healthy? Restart whatever is stuck.", True),
    Example(SUPPORT, "@skillbook a customer was charged twice and wants a refund"),
    Example(SUPPORT, "/skillbook new"),
    Example(SECURITY, "@skillbook an API key has leaked, what now?"),
    Example(SECURITY, "/skillbook edit leaked-key"),
    _alert("Resolve it", "[RESOLVED] DiskSpaceLow (web-3 warning)", "The disk of web-3 is 61% full."),
    _alert(
        "Fire one with a runbook link",
        "[FIRING:1] WorkerStuck (worker critical)",
        "The worker has taken no job for 14 minutes. <https://wiki.example.com/runbooks/restart-service|Runbook>",
    ),
    _alert(
        "Fire one that has no runbook", "[FIRING:1] KafkaConsumerLag (orders warning)", "Orders are 9 minutes late."
    ),
    _alert(
        "Fire a group",
        "[FIRING:3] shop (critical)",
        "alertname=DbFailover\nalertname=DeployCheck\nalertname=KafkaConsumerLag",
    ),
    Example(ALERTS, "/skillbook alerts"),
    Example(PAYMENTS, "/skillbook schedule deploy-check monday 09:00"),
    Example(INCIDENT, "@skillbook the primary database is down"),
    Example("dm", "how do I fail over the database?"),
)
MODEL_HINT = (
    "To add a model, stop this and start it again with SKILLBOOK_MODEL__NAME=anthropic:claude-sonnet-4-6 and "
    "ANTHROPIC_API_KEY set. For a local one, set SKILLBOOK_MODEL__NAME and SKILLBOOK_MODEL__BASE_URL."
)


async def add_people_and_channels(slack: Sandbox) -> None:
    """Adds those that the saved state lacks. The bot is not yet in #payments or #inc-101."""
    if APPROVER2 not in slack.workspace.users:
        slack.add_user(APPROVER2)
    if SECURITY not in slack.workspace.channels:
        slack.add_channel(SECURITY, private=True, members=(APPROVER, MEMBER))
    if ALERTS not in slack.workspace.channels:
        slack.add_channel(ALERTS, members=slack.room(ONCALL).members)
    if PAYMENTS not in slack.workspace.channels:
        people = [APPROVER, MEMBER, MEMBER2, *(slack.add_user(each, channels=()) for each in (APPROVER3, ADMIN))]
        slack.add_channel(INCIDENT, "inc-101", members=people, with_bot=False)
        slack.add_channel(PAYMENTS, members=people, with_bot=False)
        earlier = {"title": "[FIRING:1] DiskSpaceLow (pay-1 warning)", "text": "The disk of pay-1 is 91% full."}
        await slack.say(channel=PAYMENTS, bot_id=ALERTMANAGER, bot_name="Alertmanager", attachments=[earlier])


def commands(data_dir: Path) -> dict[str, object]:
    program = [sys.executable, "-I", pretend_services.__file__, str(data_dir / "restarts.txt")]
    service = {"description": "Which service", "choices": list(pretend_services.SERVICES)}
    return {
        "health_check": {
            "description": "Show the health of each service.",
            "argv": program,
            "approve": False,
            "offer": True,
        },
        "restart_service": {
            "description": "Restart a service.",
            "argv": [*program, "{service}"],
            "parameters": {"service": service},
            "offer": True,
        },
    }


def add_skills(ledger: Ledger, writer: SkillWriter) -> None:
    """Adds the example skills, but only the first time, so that one that was edited or deleted stays so."""
    for channel, name in ((ONCALL, "oncall"), (SUPPORT, "support"), (SECURITY, "security")):
        scope = Scope.channel(TEAM, channel)
        if not ledger.folder(scope).path.exists():
            for file in sorted((_SKILLS / name).glob("*/SKILL.md")):
                writer.apply(scope, Put(file.parent.name, file.read_bytes(), None), Source(OPERATOR, "An example"))
