import argparse
import asyncio
import tempfile
from pathlib import Path

from adapters.server.logs import configure_logs
from app.settings.sections import DEFAULT_SEARCH_MODEL
from benchmarks import alerts, retrieval
from benchmarks.retrieval import quality, replies, running, threads
from benchmarks.retrieval.libraries import Libraries

PARTS = ("replies", "alerts", "lookup", "threads", "cost")


async def main(arguments: argparse.Namespace, scratch: Path) -> None:
    parts = [arguments.only] if arguments.only else PARTS
    corpus, handbooks = arguments.corpus.absolute(), arguments.handbooks.absolute()
    if "alerts" in parts:
        print(*await alerts.by_link(handbooks), *await alerts.by_name(corpus), sep="\n")
    libraries = Libraries(corpus, handbooks, scratch) if "lookup" in parts else None
    for model in (None, arguments.model):
        print(f"\nWith {model}:" if model else "By words alone:")
        if "replies" in parts:
            await replies.report(corpus, handbooks, Path(tempfile.mkdtemp(dir=scratch)), model, misses=arguments.misses)
        if libraries:
            if model:
                libraries.use(model)
            if arguments.fit:
                await quality.fit(libraries)
            await quality.lookup(libraries, misses=arguments.misses)
        if "threads" in parts:
            await threads.report(handbooks, Path(tempfile.mkdtemp(dir=scratch)), model, misses=arguments.misses)
        for size in running.LIBRARIES if "cost" in parts else ():
            await running.cost(corpus, Path(tempfile.mkdtemp(dir=scratch)), model, size)


parser = argparse.ArgumentParser(description=retrieval.__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
parser.add_argument("corpus", type=Path)
parser.add_argument("handbooks", type=Path)
parser.add_argument("--model", default=DEFAULT_SEARCH_MODEL, help="a hub id, or a folder's absolute path")
parser.add_argument("--only", choices=PARTS)
parser.add_argument("--misses", action="store_true", help="list the wrong answers")
parser.add_argument("--fit", action="store_true", help="also print the weights for search/index/confidence.py")
configure_logs(quiet=True)
with tempfile.TemporaryDirectory() as folder:
    asyncio.run(main(parser.parse_args(), Path(folder)))
