"""The settings that hold Claude Code to the permission `read`. Its modes all obey the user's allow rules."""

import re
from typing import Any

from loadouts.discovery.claude import allow_rules
from loadouts.drivers.turn import CliTurn

_RUNS_CODE = re.compile(r"Bash|PowerShell|mcp__")
# People often allow these, and denying them in turn would leave a reviewer unable to search or to see a diff.
_ONLY_READS = re.compile(r"Bash\((git (blame|diff|log|show|status)|cat|grep|head|ls|rg|tail|wc)(:\*| \*)?\)")


def permission_settings(turn: CliTurn) -> dict[str, Any]:
    if turn.config.permission != "read":
        return {}
    denied = [rule for rule in allow_rules(turn.where) if _RUNS_CODE.match(rule) and not _ONLY_READS.fullmatch(rule)]
    return {"permissions": {"deny": denied}, "sandbox": {"autoAllowBashIfSandboxed": False}}
