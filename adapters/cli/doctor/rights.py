"""Settings that are valid, but that leave skills more closed or more open than was likely meant."""

from adapters.cli.doctor.channels import Channels
from adapters.cli.doctor.diagnosis import Diagnosis, ok, warning
from app.access.permissions import default_write_policy
from app.settings import Settings, WritePolicy


def check_rights(settings: Settings, channels: Channels) -> Diagnosis:
    if not settings.skills.enabled:
        return warning("rights", "Managed skills are off.", "Set skills.enabled = true.")
    general = bool(settings.slack.approvers or settings.slack.admins)
    local = any(each.in_force.approvers or each.in_force.admins for each in channels.values())
    chosen, level = settings.skills.write_policy, settings.skill_scope
    policy = chosen or default_write_policy(level, has_approvers=True)
    if policy is WritePolicy.AUTO:
        return ok("rights", "Anyone who may talk to the bot can change skills (write policy auto).")
    if chosen is WritePolicy.OFF:
        return ok("rights", "Skills are read-only in Slack (write policy off).")
    if policy is WritePolicy.OFF:
        message = f"Skills are read-only in Slack: every channel shares the {level} scope, so it starts closed."
        return warning("rights", message, 'Set skills.write_policy = "approvers" to open it.')
    if not (general or local):
        message = "There are no approvers, so nobody can change a skill from Slack."
        return warning("rights", message, "Add a member id or a user group id to slack.approvers.")
    return ok("rights", f"Approvers can change skills{'' if general else ', in the channels that name some'}.")
