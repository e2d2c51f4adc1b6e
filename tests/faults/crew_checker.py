"""Judges the runs of runbooks from outside: what was acked, against `skillbook runs` and the channel's posts."""

import re

from adapters.sandbox import GUEST
from tests.faults import calls, reading
from tests.faults.crews import CHANGED

_TICK = re.compile(r"(\d+)\. [^\n]* · (done|skipped|failed) by @?(\w+)(?![^\n]*taken back)")
_REMARK = re.compile(r"Remark \w+\.")


def check(slack, crews, records, tool_runs, checker):
    for crew in crews:
        posts = reading.in_channel(slack, crew.channel)
        its = [each for each in records if each["channel"] == crew.channel]
        judge(crew, its, posts, tool_runs[crew.token], checker)
        if crew.ran and crew.tool == calls.HELD:
            calls.check_summons(calls.summons(slack, filter(reading.is_call, posts)), crew.token, checker)


def judge(crew, records, posts, ran, checker):
    """`ran` is how often the command of its step did."""

    def expect(holds, promise, detail):
        checker.expect(holds, promise, f"{crew.skill}: {detail}")

    expect(not crew.gave_up, "nothing lost", f"its crew waited in vain for {crew.gave_up}")
    expect(len(records) >= crew.started, "nothing lost", "it has no run")
    expect(len(records) <= 1, "one run", f"it has {len(records)}")
    for record in records[:1]:
        _record(crew, record, expect)
        _posts(record, posts, expect)
        checker.counts[f"runs {record['status']}"] += 1
        checker.counts["ticks"] += len(_ticks(record))
        checker.counts["reasons, notes and to-dos"] += len(_remarks(record))
    unknown = any("Outcome unknown" in reading.text(post) for post in posts if not reading.is_run(post))
    held = sum(map(reading.is_call, posts))
    expect(ran <= 1 and held <= 1, "one tool run", f"its command ran {ran} times, and has {held} cards")
    expect(crew.ran or not ran, "nothing unauthorised", "its command ran")
    expect(ran or unknown or not crew.ran, "nothing lost", "its command did not run")
    checker.counts["steps run from a card"] += ran
    checker.counts["tool runs told as unknown"] += unknown


def _record(crew, record, expect):
    ticks, remarks = _ticks(record), _remarks(record)
    for step in sorted(ticks.keys() | crew.ticks.keys()):
        tick, acked = ticks.get(step), crew.ticks.get(step, ())
        promise = "nothing lost" if not tick else "nothing unauthorised" if tick[1] == GUEST else "one tick"
        expect(tick in acked, promise, f"step {step} is {tick}, after {sorted(acked)}")
    expect(len(remarks) == len(dict(remarks)), "one note", f"its record has {remarks}")
    expect(not (lost := crew.written.items() - set(remarks)), "nothing lost", f"{lost} is not on record")
    to_dos = {each["text"]: not each["ticked_by"] for each in record["to_dos"]}
    expect(to_dos == crew.to_dos, "nothing lost", f"its to-dos are {to_dos}, and not {crew.to_dos}")
    expect(record["owner"] in crew.owners, "nothing lost", f"its owner is {record['owner']}")
    expect(record["status"] == ("finished" if crew.finished else "open"), "nothing lost", f"it is {record['status']}")
    expect(all(CHANGED not in each["text"] for each in record["steps"]), "its own steps", "it took a later change")


def _posts(record, posts, expect):
    cards, timelines = (
        [reading.text(it) for it in posts if kind(it)] for kind in (reading.is_run, reading.is_timeline)
    )
    is_open = record["status"] == "open"
    ticks = sorted((str(step), state, user) for step, (state, user) in _ticks(record).items())
    expect(len(cards) == 1, "one card", f"it has {len(cards)}")
    for card in cards:
        wanted = [f"Owner: @{record['owner']}", *(each["text"] for each in record["notes"][-1:])]
        wanted += [f"To do: {each['text']}" for each in record["to_dos"] if not each["ticked_by"]]
        wanted += [] if is_open else ["Finished by"]
        is_true = sorted(_TICK.findall(card)) == ticks and all(each in card for each in wanted)
        expect(is_true, "a true card", f"the record has {ticks} and {wanted}, and the card {card!r}")
    expect(len(timelines) == (not is_open), "one timeline", f"it is {record['status']}, with {len(timelines)}")
    for timeline in timelines:
        is_true = sorted(each[:2] for each in _TICK.findall(timeline)) == [each[:2] for each in ticks]
        is_true &= set(_REMARK.findall(timeline)) == {text for text, _ in _remarks(record)}
        expect(is_true, "a true timeline", f"the record has {ticks}, and the timeline {timeline!r}")


def _ticks(record):
    return {number: (it["state"], it["by"]) for number, it in enumerate(record["steps"], 1) if it["state"] != "open"}


def _remarks(record):
    reasons = [(each["reason"], each["by"]) for each in record["steps"] if each["reason"]]
    return reasons + [(each["text"], each["by"]) for each in record["notes"] + record["to_dos"]]
