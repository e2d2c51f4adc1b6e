"""How often the right skill reaches the catalog, and what the index costs.

python -m benchmarks.retrieval CORPUS [--queries FILE] [--misses]

CORPUS has skills/, runbooks/, retrieval/pool.txt and retrieval/queries.jsonl (`query`, `skill`, `source`).
"""

import argparse
import json
import random
import time
from collections import defaultdict
from dataclasses import replace
from itertools import cycle, islice
from pathlib import Path

import psutil

BUDGET = 8000
LIBRARY = 2000
OFF_TOPIC = """
    what's for lunch today?; how do I bake sourdough bread; what is the capital of France; who won the world cup in
    1998; hello there; thanks, that worked!; good morning team; is it going to rain tomorrow in Paris; my cat is
    sick, what should I do; tell me a joke; zebra quantum banana; recommend a good movie for tonight; where can I
    park my bike; how do I repot an orchid; happy birthday Sam!; what time is it in Tokyo; anyone up for coffee?;
    how tall is mount everest; the dishwasher in the kitchen is leaking; how do I tune a ukulele; can you help me?;
    what do penguins eat; I need a recipe for lasagna; lol; what is the wifi name in the Berlin office; how do I fix
    my bicycle chain; xyzzy plugh; best way to learn the piano; who wrote pride and prejudice; what's the airspeed
    velocity of an unladen swallow
"""


def resident_mib():
    return psutil.Process().memory_info().rss / 2**20


BEFORE_IMPORTS = resident_mib()

from app.skills.catalog import RANKED, complete_catalog, ranked_catalog  # noqa: E402
from skills_store.document import decode, digest, parse  # noqa: E402
from skills_store.folder import Skill  # noqa: E402
from skills_store.index import Index, search  # noqa: E402
from skills_store.names import name_from_folder  # noqa: E402

IMPORTS = resident_mib() - BEFORE_IMPORTS


def load(paths):
    skills = {}
    for path in paths:
        raw = path.read_bytes()
        name = name_from_folder(path.parent.name if path.name == "SKILL.md" else path.stem)
        skills[name] = Skill(name, parse(decode(raw)).description, str(path), digest(raw), 0)
    return skills


def indexed(skills):
    index = Index()
    index.sync(skills)
    return index


def catalog_for(skills, index, text):
    hits = search([index], text, limit=RANKED, keep=lambda _, name: name in skills)
    return hits, complete_catalog(skills, BUDGET) or ranked_catalog(skills, [hit.name for hit in hits], BUDGET)


def cost(pool, queries):
    copies = enumerate(islice(cycle(pool.values()), LIBRARY))
    skills = {f"{skill.name}-{at}": replace(skill, name=f"{skill.name}-{at}") for at, skill in copies}
    started = time.process_time()
    index = indexed(skills)
    print(f"At {LIBRARY:,} skills (the pool, repeated), CPU time:\n  first build {time.process_time() - started:.1f} s")
    edited = next(iter(skills.values()))
    started = time.process_time()
    index.sync(skills | {edited.name: replace(edited, digest="edited")})
    print(f"  one edit {(time.process_time() - started) * 1000:.0f} ms")
    messages = [query["query"] for query in queries]
    threads = ["\n".join(messages[at:] + messages[:at]) for at in range(0, len(messages), 60)]
    for label, texts in (("a message", messages), (f"a conversation of {len(threads[0]):,} characters", threads)):
        started = time.process_time()
        for text in texts * 3:
            catalog_for(skills, index, text)
        print(f"  search and catalog for {label}: {(time.process_time() - started) / len(texts) / 3 * 1000:.2f} ms")
    print(f"  memory, with caches: {resident_mib() - BEFORE_IMPORTS:.1f} MiB, of which imports {IMPORTS:.1f}")


def recall(pool, queries, show_misses):
    index, by_source = indexed(pool), defaultdict(list)
    for query in queries:
        hits, catalog = catalog_for(pool, index, query["query"])
        names, wanted = [hit.name for hit in hits], name_from_folder(query["skill"])
        listed = f"\n- {wanted}: " in catalog.text
        by_source[query["source"]].append((listed, wanted in names[:20], wanted in names[:1]))
        if show_misses and not listed:
            print(f"missed {wanted}: {query['query']}")
    for source, rows in by_source.items():
        listed, top, first = (sum(column) / len(rows) for column in zip(*rows, strict=True))
        print(f"{source}, {len(rows)} queries: in the catalog {listed:.1%}, top 20 {top:.1%}, first {first:.1%}")


def lookup(pool, queries):
    source, off_topic = random.Random(0), [text.strip() for text in OFF_TOPIC.split(";")]

    def answers(index, text):
        return [hit.name for hit in search([index], text, limit=4) if hit.confident]

    def few(*names):
        return indexed({name: pool[name] for name in [*names, *source.sample(sorted(pool), 4 - len(names))]})

    wanted = [(query["query"], name_from_folder(query["skill"])) for query in queries]
    offered = sum(name in answers(few(name), text) for text, name in wanted) / len(wanted)
    wrong = sum(bool(set(answers(few(), text)) - {name}) for text, name in wanted) / len(wanted)
    print(f"Lookup among 4 skills offers the right one {offered:.0%}; without it, another {wrong:.0%}")
    whole = indexed(pool)
    small, large = (sum(bool(answers(index(), text)) for text in off_topic) for index in (few, lambda: whole))
    print(f"Of {len(off_topic)} off-topic messages it answers {small} among 4 skills, {large} among {len(pool)}")


def alerts(pool, runbooks):
    index = indexed(pool | runbooks)
    shapes = {
        "Alertmanager": "[FIRING:2] {0} (kube-state-metrics monitoring/k8s warning)\nPod prod/api-7f9c is unhealthy.",
        "PagerDuty": "Triggered #4711: {0} on db-3 | Service: Payments API | Urgency: High | Assigned: on-call",
        "runbook_url": "Something is wrong\nrunbook_url: https://runbooks.example.com/runbooks/general/{1}/",
    }
    named = {name: skill.path.stem for name, skill in runbooks.items() if not skill.path.stem.islower()}
    for shape, text in shapes.items():
        tops = {name: search([index], text.format(alert, alert.lower()), limit=1) for name, alert in named.items()}
        first = sum([hit.name for hit in hits] == [name] for name, hits in tops.items())
        print(f"{shape} messages with their runbook first: {first} of {len(named)}")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--queries", type=Path, help="other queries, in the same format")
    parser.add_argument("--misses", action="store_true", help="list the queries whose skill was left out")
    arguments = parser.parse_args()
    corpus = arguments.corpus
    lines = (arguments.queries or corpus / "retrieval/queries.jsonl").read_text(encoding="utf-8").splitlines()
    queries = [json.loads(line) for line in lines]
    pool = load(corpus / line for line in (corpus / "retrieval/pool.txt").read_text(encoding="utf-8").splitlines())
    cost(pool, queries)
    recall(pool, queries, arguments.misses)
    lookup(pool, queries)
    alerts(pool, load(sorted((corpus / "runbooks").rglob("*.md"))))


if __name__ == "__main__":
    main()
