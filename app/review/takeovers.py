"""What a channel is told of the alerts that changes have taken there."""

from collections.abc import Sequence

from app.access.permissions import DeniedError
from app.access.resolver import AccessResolver
from app.skills.policy import ChangePolicy
from state.records.revisions import Revision


async def alerts_taken_in(
    channel: str, made: Sequence[Revision], resolver: AccessResolver, policy: ChangePolicy
) -> list[tuple[str, str]]:
    """The name and the warning of each skill that took an alert. They name only what this channel has."""
    try:
        access = await resolver.resolve_unasked(made[0].author, channel, shared=False)
    except DeniedError:
        return []
    return await policy.alerts_taken_by(access, made)
