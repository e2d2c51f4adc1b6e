"""Whether a running bot could store a message and read a skill just now."""

import threading
import time
from contextlib import suppress

from app.skills.volume import Volume
from state.db import probes
from state.db.database import Database
from state.errors import DatabaseError, StorageError

RECENT_S = 20.0  # longer than the pauses of work that keeps meeting a failure
_SCAN_WAIT_S = 0.5
_SCAN_SHARE = 0.01  # of one core; a scan takes longer as the database grows, and so comes less often


class StorageProbe:
    def __init__(self, database: Database, volume: Volume) -> None:
        self._database = database
        self._volume = volume
        self._failing = False
        self._scan: threading.Thread | None = None
        self._scan_due = 0.0
        self._damage: StorageError | None = None

    def run(self) -> None:
        """Raises `DatabaseError` if the disk or the database fails. Blocks, and takes one call at a time."""
        try:
            self._volume.try_writing()
            self._volume.check()
            probes.try_writing(self._database)
            if not self._database.shared:  # every replica would read all of PostgreSQL, again and again
                self._check_pages()
        except StorageError:
            self._failing = True
            raise
        if self._failing:  # so it has been mended
            self._failing, self._database.last_failure = False, None
        # Work can meet a failure that no probe does.
        if (failure := self._database.last_failure) and time.monotonic() - failure.at < RECENT_S:
            raise StorageError(str(failure))

    def _check_pages(self) -> None:
        """Raises if the last scan found damage, and starts the next when it is due. A long one goes on by itself."""
        if not (self._scan and self._scan.is_alive()) and time.monotonic() >= self._scan_due:
            self._scan = threading.Thread(target=self._read_pages, name="scan", daemon=True)
            self._scan.start()
            self._scan.join(_SCAN_WAIT_S)
        if self._damage:
            raise StorageError(str(self._damage))

    def _read_pages(self) -> None:
        with suppress(DatabaseError):  # one that is only busy is scanned next time
            try:
                probes.read_every_page(self._database)
                self._damage = None
            except StorageError as error:
                self._damage = error
            self._scan_due = time.monotonic() + time.thread_time() / _SCAN_SHARE
