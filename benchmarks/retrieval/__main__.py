import argparse
import asyncio
import tempfile
from pathlib import Path

from adapters.server.logs import configure_logs
from app.settings.sections import DEFAULT_SEARCH_MODEL
from benchmarks import retrieval
from benchmarks.retrieval import quality, running
from benchmarks.retrieval.libraries import Libraries

PARTS = ("lookup", "threads", "cost")


async def main(arguments: argparse.Namespace, scratch: Path) -> None:
    parts = [arguments.only] if arguments.only else PARTS
    libraries = Libraries(arguments.corpus, scratch) if "lookup" in parts else None
    for model in (None, arguments.model):
        print(f"\nWith {model}:" if model else "By words alone:")
        if libraries:
            if model:
                libraries.use(model)
            if arguments.fit:
                await quality.fit(libraries)
            await quality.lookup(libraries, misses=arguments.misses)
            await quality.catalog(libraries)
        if "threads" in parts:
            await running.threads(Path(tempfile.mkdtemp(dir=scratch)), model, misses=arguments.misses)
        if "cost" in parts:
            await running.cost(arguments.corpus, Path(tempfile.mkdtemp(dir=scratch)), model)


parser = argparse.ArgumentParser(description=retrieval.__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
parser.add_argument("corpus", type=Path)
parser.add_argument("--model", default=DEFAULT_SEARCH_MODEL, help="a hub id, or a folder's absolute path")
parser.add_argument("--only", choices=PARTS)
parser.add_argument("--misses", action="store_true", help="list the wrong answers")
parser.add_argument("--fit", action="store_true", help="also print the weights for search/index/confidence.py")
configure_logs(quiet=True)
with tempfile.TemporaryDirectory() as folder:
    asyncio.run(main(parser.parse_args(), Path(folder)))
