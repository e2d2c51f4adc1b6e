"""How often the right skill reaches the catalog, and what the index costs.

python benchmarks/retrieval.py CORPUS [--queries FILE] [--misses]

CORPUS has skills/, runbooks/, retrieval/pool.txt and retrieval/queries.jsonl (`query`, `skill`, `source`).
"""

import argparse
import json
import time
from collections import defaultdict
from dataclasses import replace
from itertools import cycle, islice
from pathlib import Path

import psutil

BUDGET = 8000
LIBRARY = 2000


def resident_mib():
    return psutil.Process().memory_info().rss / 2**20


BEFORE_IMPORTS = resident_mib()

from app.catalog import RANKED, complete_catalog, ranked_catalog  # noqa: E402
from skills_store.document import decode, digest, parse  # noqa: E402
from skills_store.folder import Skill  # noqa: E402
from skills_store.index import Index, search  # noqa: E402
from skills_store.names import name_from_folder  # noqa: E402


def load(paths):
    skills = {}
    for path in paths:
        raw = path.read_bytes()
        name = name_from_folder(path.parent.name if path.name == "SKILL.md" else path.stem)
        skills[name] = Skill(name, parse(decode(raw)).description, path, digest(raw), 0)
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
    threads = ["\n".join(messages[at:] + messages[:at]) for at in range(0, len(messages), 10)]
    for label, texts in (("a message", messages), (f"a conversation of {len(threads[0]):,} characters", threads)):
        started = time.process_time()
        for text in texts * 3:
            catalog_for(skills, index, text)
        print(f"  search and catalog for {label}: {(time.process_time() - started) / len(texts) / 3 * 1000:.2f} ms")
    print(f"  memory, with imports and caches: {resident_mib() - BEFORE_IMPORTS:.1f} MiB")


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
    alerts(pool, load(sorted((corpus / "runbooks").rglob("*.md"))))


if __name__ == "__main__":
    main()
