"""What lookup mode gives, and the weights that decide when a match is sure."""

import numpy as np

from benchmarks.retrieval.libraries import Libraries
from skills_store.search.index import confidence

# Each set's weight. The others are left to check on.
FITTED_TO = {
    "more GitLab": 1.0,
    "Ministry of Justice": 1.0,
    "deep in 774 skills": 0.5,
    "more on-call": 1.0,
    "ten ops": 1.0,
    "four": 0.125,
}


def share(flags: list[bool]) -> str:
    return f"{sum(flags) / len(flags):.1%}"


async def lookup(libraries: Libraries, *, misses: bool) -> None:
    print("| Messages | First | Right given | Wrong given | Or on a button | Given where none fits | Buttons |")
    for label, cases in libraries.sets.items():
        answerable, others = [], []
        for case in cases:
            view = await libraries.view(case)
            found, hits = await view.match(case.text), await view.search(case.text, 1)
            wrong = found.given is not None and found.given not in case.accept
            if case.accept:
                first, offered = bool(hits) and hits[0].name in case.accept, {found.given, *found.close}
                answerable.append((first, found.given in case.accept, wrong, bool(offered & case.accept)))
            else:
                others.append((wrong, not wrong and bool(found.close)))
            if misses and wrong:
                print(f"  gave {found.given}{' by name' * found.exact}: {case.text[:200]!r}")
        columns = [share(list(column)) for rows in (answerable, others) for column in zip(*rows, strict=True)]
        print(f"| {label}, {len(answerable)} + {len(others)} | {' | '.join(columns)} |")


async def fit(libraries: Libraries) -> None:
    """Logistic regression, by Newton's method, on the messages that name no skill."""
    rows = []
    for label, weight in FITTED_TO.items():
        for case in libraries.sets[label]:
            view = await libraries.view(case)
            cached, meaning = view.source_of(next(iter(view.skills))), await view.meaning()
            snapshots = [(await cached.index()).snapshot]
            ranked = confidence.weighed_ranking(snapshots, case.text, None, meaning)
            if ranked.hits and ranked.query.said and not ranked.hits[0].exact:
                rows.append(
                    (confidence.signals(snapshots, ranked, meaning), ranked.hits[0].name in case.accept, weight)
                )
    signals, right, weights = (np.array(column, float) for column in zip(*rows, strict=True))
    fitted = np.zeros(signals.shape[1])
    for _ in range(25):
        chance = 1 / (1 + np.exp(-signals @ fitted))
        curvature = signals.T * weights * chance * (1 - chance) @ signals
        fitted += np.linalg.solve(curvature, signals.T @ (weights * (right - chance)))
    print(f"Fitted to {len(rows)} messages: {tuple(fitted.round(1).tolist())}")
