"""The files that `check`, `skills import` and `sync` pass over, in a few lines however many they are."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import PurePath

from adapters.cli.output import say_line
from skills_store.phrases import counted, listed

_NAMED = 10


def say_skipped(passed_over: Iterable[tuple[PurePath | str, str]]) -> None:
    """A line for each file, or for each reason that many share. Documents that cannot be read come last."""
    from skills_store.imports.discovery import NO_PAGE, is_unreadable

    by_reason = defaultdict(list)
    for path, reason in passed_over:
        by_reason[reason].append(str(path))
    for reason in sorted(by_reason, key=is_unreadable):
        paths, most = by_reason[reason], 2 if reason == NO_PAGE else _NAMED
        if is_unreadable(reason) or len(paths) > most:
            say_line(f"skipped {counted(len(paths), 'file')} ({listed(paths, most)}): {reason}")
        else:
            for path in paths:
                say_line(f"skipped {path}: {reason}")
