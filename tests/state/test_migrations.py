from sqlalchemy import create_engine, text

from state.db import schema
from state.records import revisions

ADD = text("""
    INSERT INTO revisions (scope, name, number, action, author, at, digest, skill, series)
    VALUES ('agent', :name, :number, :action, 'U1', 0, 'x', :skill, :skill)
""")


def test_revisions_that_a_replica_of_the_first_release_wrote_get_their_skill():
    written = [("a", 1, "create", 1), ("a", 2, "delete", None), ("a", 3, "create", None), ("a", 4, "update", None)]
    with create_engine("sqlite://").begin() as connection:
        schema.migrate(connection, "0008")
        for row in [*written, ("b", 1, "create", None), ("b", 1, "update", None)]:
            connection.execute(ADD, dict(zip(("name", "number", "action", "skill"), row, strict=True)))
        schema.migrate(connection)

        def placed(name):
            return [(each.number, each.skill) for each in revisions.history(connection, "agent", name)]

        assert placed("a") == [(1, 1), (2, 1), (3, 3), (4, 3)]
        assert placed("b") == [(1, 5), (2, 5)]
