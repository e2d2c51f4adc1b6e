"""The state file: one line for each change, so that saving costs the same however long the conversation is."""

import json
from pathlib import Path
from typing import Any


class Journal:
    def __init__(self, path: Path) -> None:
        self._path = path
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()

    def load(self) -> list[tuple[str, Any]]:
        """The last value of each record that still exists, as (table, value), in order of first appearance."""
        saved = self._path.read_bytes()
        whole = saved[: saved.rfind(b"\n") + 1]
        records: dict[tuple[str, str], Any] = {}
        for number, line in enumerate(whole.splitlines(), 1):
            try:
                table, key, value = json.loads(line)
            except (ValueError, TypeError):
                raise ValueError(f"{self._path} is damaged at line {number}. Delete it to start afresh.") from None
            records[table, key] = value
        if whole != saved:  # the process died while writing its last line
            with self._path.open("r+b") as file:
                file.truncate(len(whole))
        return [(table, value) for (table, _), value in records.items() if value is not None]

    def write(self, table: str, key: str, value: Any) -> None:
        with self._path.open("a", encoding="utf-8") as file:
            file.write(json.dumps([table, key, value]) + "\n")
