"""Judges schedules: each due time against its recorded outcome, `skillbook runs` and the channel's posts."""

from tests.faults import reading
from tests.faults.routines import CHECK, MISSED, RUN, SKIPPED

_SHOWS = {RUN: reading.is_run, SKIPPED: reading.is_skip, CHECK: reading.is_check}


def check(slack, routines, rows, runs, failed_by_model, checker):
    for each in routines:
        its_rows, its_runs = ([it for it in all_ if it["channel"] == each.channel] for all_ in (rows, runs))
        posts = reading.in_channel(slack, each.channel)
        judge(each, its_rows, len(its_runs), posts, each.token in failed_by_model, checker)


def judge(routine, rows, runs, posts, model_failed, checker):
    """`runs` is how many its channel has."""

    def expect(holds, promise, detail):
        checker.expect(holds, promise, f"{routine.skill} ({routine.kind}): {detail}")

    expect(not routine.gave_up, "nothing lost", f"its crew waited in vain for {routine.gave_up}")
    states = list({each["id"]: each["state"] for each in rows}.values())
    wanted = ["ended" if routine.ended else "live"] * routine.made
    expect(states == wanted, "one schedule", f"it is {states}, and not {wanted}")
    receipts = sum(" scheduled a " in reading.text(post) for post in posts)
    ends = [float(post.ts) for post in posts if reading.is_schedules_end(post)]
    expect((receipts, len(ends)) == (routine.made, routine.ended), "one receipt", f"{receipts} made, {len(ends)} ended")
    checker.counts["schedules made"] += len(states)
    checker.counts["schedules ended"] += states.count("ended")

    outcomes = {each["at"]: each["outcome"] for each in rows if each["outcome"]}
    for at in sorted(outcomes.keys() | routine.due.keys()):
        outcome, may = outcomes.get(at), routine.due.get(at, set())
        if outcome:
            checker.counts[f"due times: {outcome}"] += 1
            expect(all(at < end for end in ends), "none after its end", f"{at} is {outcome}, after an end at {ends}")
        if outcome == MISSED and CHECK in may and model_failed:  # which its post must then say
            outcome = outcomes[at] = CHECK
        expect(outcome in may, "one outcome" if outcome else "nothing lost", f"{at} is {outcome}, and not {may}")
    started = [*outcomes.values()].count(RUN)
    expect(runs == started, "one run", f"it has {runs}, and {started} on record")
    for outcome, shows in _SHOWS.items():
        times = sorted(at for at, each in outcomes.items() if each == outcome)
        shown = sorted(float(post.ts) for post in posts if shows(post))
        detail = f"{outcome} is on record for {times}, and was posted at {shown}"
        expect(len(shown) == len(times), "one card", detail)
        expect(all(post >= at for post, at in zip(shown, times, strict=False)), "none early", detail)
    for text in map(reading.text, filter(reading.is_check, posts)):
        expect(f"Answer to {routine.token}." in text or model_failed, "nothing lost", text)
