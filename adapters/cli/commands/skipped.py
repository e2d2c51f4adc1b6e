"""The files that `check`, `skills import` and `sync` pass over, in a few lines however many they are."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import PurePath

from adapters.cli.output import say_line
from skills_store.phrases import listed


def say_skipped(passed_over: Iterable[tuple[PurePath | str, str]]) -> None:
    """A line for each reason. Documents that cannot be read come last, where they are seen."""
    from skills_store.imports.discovery import NO_PAGE, is_unreadable

    by_reason = defaultdict(list)
    for path, reason in passed_over:
        by_reason[reason].append(str(path))
    for reason in sorted(by_reason, key=is_unreadable):
        if len(paths := by_reason[reason]) == 1:
            say_line(f"skipped {paths[0]}: {reason}")
        else:
            say_line(f"skipped {len(paths):,} files ({listed(paths, 2 if reason == NO_PAGE else 10)}): {reason}")
