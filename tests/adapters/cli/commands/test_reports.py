"""Reports that grow with the data are printed as they are read."""

import contextlib
import time
import tracemalloc

import pytest
from sqlalchemy import insert

from adapters.cli.main import cli
from state.db.tables import audit
from tests.support.installation import Installation

ROWS, DETAIL = 10_000, "x" * 2000


@pytest.mark.slow
@pytest.mark.parametrize("form", [("--json",), ()], ids=["json", "table"])
def test_a_long_audit_trail_is_never_held_in_memory(database_url, tmp_path, form):
    with contextlib.closing(Installation(tmp_path, database_url)) as bot:
        assert bot.run("audit").exit_code == 0  # so that imports are not counted
        rows = [{"at": time.time(), "event": "refused", "name": f"skill-{n}", "detail": DETAIL} for n in range(ROWS)]
        bot.call(lambda connection: connection.execute(insert(audit), rows))

    with (tmp_path / "out").open("w") as out, contextlib.redirect_stdout(out):
        tracemalloc.start()
        try:
            cli(["--config", str(bot.config), "audit", *form], standalone_mode=False)
            _, peak = tracemalloc.get_traced_memory()
        finally:
            tracemalloc.stop()

    lines = (tmp_path / "out").read_text().splitlines()
    assert (len(lines), f"skill-{ROWS - 1}" in lines[-1]) == (ROWS + (not form), True)
    assert peak < ROWS * len(DETAIL) / 2
