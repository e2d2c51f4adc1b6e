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
        # What follows the last line feed was cut off when the process died.
        *lines, _ = self._path.read_bytes().split(b"\n")
        records: dict[tuple[str, str], Any] = {}
        for number, line in enumerate(lines, 1):
            try:
                table, key, value = json.loads(line)
            except (ValueError, TypeError):
                raise ValueError(f"{self._path} is damaged at line {number}. Delete it to start afresh.") from None
            records[table, key] = value
        kept = [(table, key, value) for (table, key), value in records.items() if value is not None]
        # Rewritten, so that deleted and edited text does not stay on disk.
        temporary = self._path.with_name(self._path.name + ".new")
        temporary.write_text("".join(json.dumps(record) + "\n" for record in kept), encoding="utf-8")
        temporary.replace(self._path)
        return [(table, value) for table, _, value in kept]

    def write(self, table: str, key: str, value: Any) -> None:
        with self._path.open("a", encoding="utf-8") as file:
            file.write(json.dumps([table, key, value]) + "\n")
