from contextlib import closing

from state.db.database import Database

NORMAL, FULL = 1, 2


async def test_only_the_write_that_asks_for_it_goes_unflushed(tmp_path):
    def level(connection):
        return connection.exec_driver_sql("PRAGMA synchronous").scalar()

    with closing(Database.open(None, tmp_path)) as database:
        ways = (database.write_unflushed, database.write, database.write_unflushed, database.write_in_order)
        assert [await write(level) for write in ways] == [NORMAL, FULL, NORMAL, FULL]
