"""Alerts, put together: the card under an alert."""

from collections.abc import Sequence

from prometheus_client import Counter

from app.access.permissions import Permissions
from app.access.resolver import AccessResolver
from app.alerts.handler import Alert, Alerts
from app.alerts.last_time import LastTimes
from app.chat.aliases import Aliases
from app.feature import Feature, OnWork
from app.skills.library import Library
from app.work.intake import Intake
from app.work.outbox import Outbox
from state.db.database import Database


class AlertsFeature(Feature):
    def __init__(
        self,
        *,
        database: Database,
        aliases: Aliases,
        permissions: Permissions,
        resolver: AccessResolver,
        intake: Intake,
        outbox: Outbox,
        library: Library,
        secrets: Sequence[str],
        counter: Counter,
        has_model: bool,
    ) -> None:
        self.cards = alerts = Alerts(
            database=database,
            permissions=permissions,
            resolver=resolver,
            library=library,
            aliases=aliases,
            intake=intake,
            outbox=outbox,
            last_times=LastTimes(database=database, directory=resolver.directory, outbox=outbox),
            counter=counter,
            secrets=secrets,
            has_model=has_model,
        )
        self.work = [OnWork(Alert, alerts.perform)]
