"""A replica whose packets to PostgreSQL vanish, as when a cable is pulled. Neither side is told."""

import asyncio
from contextlib import ExitStack, closing

import pytest
from sqlalchemy import make_url, text

from state.db.database import Database
from state.errors import DatabaseError
from state.locks import exclusive
from tests.support.proxy import CAN_DROP, Proxy
from tests.support.replica import until

pytestmark = pytest.mark.skipif(not CAN_DROP, reason="Dropping packets takes Linux")

_SLEEPING = text("SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'PgSleep'")


async def test_its_query_fails_and_its_lock_goes_to_another_though_the_network_never_comes_back(postgres_url, tmp_path):
    url = make_url(postgres_url)

    def is_free():
        with exclusive(other, "git team", tmp_path / "there.lock") as held:
            return held

    def is_waiting():
        with other.transaction(writes=False) as connection:
            return connection.scalar(_SLEEPING)

    with ExitStack() as stack:
        proxy = Proxy(0, url.port)
        other = stack.enter_context(closing(Database.open(postgres_url, tmp_path)))
        through = url.set(port=proxy.port).render_as_string(hide_password=False)
        cut_off = stack.enter_context(closing(Database.open(through, tmp_path)))
        assert stack.enter_context(exclusive(cut_off, "git team", tmp_path / "here.lock"))
        stack.callback(proxy.close)
        # Sent long enough ago to have been acknowledged, so TCP has nothing to send again.
        query = asyncio.create_task(cut_off.read(lambda it: it.exec_driver_sql("SELECT pg_sleep(600)")))
        await until(is_waiting)
        await asyncio.sleep(0.5)
        assert not is_free()

        proxy.drop()

        with pytest.raises(DatabaseError):
            await asyncio.wait_for(query, 60)
        await until(is_free)
