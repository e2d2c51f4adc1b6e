"""What a newcomer finds in the sandbox: people, channels, skills, two harmless commands, and things to try."""

import sys
from pathlib import Path

from adapters.cli.dev import pretend_services
from adapters.sandbox import APPROVER, MEMBER, ONCALL, SUPPORT, TEAM, Example, Sandbox
from app.skills.edits import Put
from app.skills.ledger import OPERATOR, Ledger
from app.skills.writer import SkillWriter, Source
from skills_store.scopes import Scope

_SKILLS = Path(__file__).parent / "skills"

APPROVER2, SECURITY = "U0APPROVER2", "C0SECURITY"
APPROVERS = (APPROVER, APPROVER2)

TO_TRY = (
    Example(ONCALL, "@skillbook the disk on web-3 is almost full, what do I do?"),
    Example(ONCALL, "/skillbook edit disk-full"),
    Example(ONCALL, "/skillbook history disk-full"),
    Example(
        ONCALL, "@skillbook save a skill: to rotate the TLS certificate, run certbot renew, then reload nginx", True
    ),
    Example(ONCALL, "@skillbook is the deploy healthy? Restart whatever is stuck.", True),
    Example(SUPPORT, "@skillbook a customer was charged twice and wants a refund"),
    Example(SUPPORT, "/skillbook new"),
    Example(SECURITY, "@skillbook an API key has leaked, what now?"),
    Example(SECURITY, "/skillbook edit leaked-key"),
    Example("dm", "how do I fail over the database?"),
)
MODEL_HINT = (
    "To add a model, stop this and start it again with SKILLBOOK_MODEL__NAME=anthropic:claude-sonnet-4-6 and "
    "ANTHROPIC_API_KEY set. For a local one, set SKILLBOOK_MODEL__NAME and SKILLBOOK_MODEL__BASE_URL."
)


def add_approver_and_channel(slack: Sandbox) -> None:
    """Adds a second approver, and a private channel that they are not in, unless the saved state has them."""
    if APPROVER2 not in slack.workspace.users:
        slack.add_user(APPROVER2)
    if SECURITY not in slack.workspace.channels:
        slack.add_channel(SECURITY, private=True, members=(APPROVER, MEMBER))


def commands(data_dir: Path) -> dict[str, object]:
    program = [sys.executable, "-I", pretend_services.__file__, str(data_dir / "restarts.txt")]
    service = {"description": "Which service", "choices": list(pretend_services.SERVICES)}
    return {
        "health_check": {"description": "Show the health of each service.", "argv": program, "approve": False},
        "restart_service": {
            "description": "Restart a service.",
            "argv": [*program, "{service}"],
            "parameters": {"service": service},
        },
    }


def add_skills(ledger: Ledger, writer: SkillWriter) -> None:
    """Only the first time, so that an example that was edited or deleted stays so."""
    for channel, name in ((ONCALL, "oncall"), (SUPPORT, "support"), (SECURITY, "security")):
        scope = Scope.channel(TEAM, channel)
        if not ledger.folder(scope).path.exists():
            for file in sorted((_SKILLS / name).glob("*/SKILL.md")):
                writer.apply(scope, Put(file.parent.name, file.read_bytes(), None), Source(OPERATOR, "An example"))
