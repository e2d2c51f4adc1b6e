"""Starts `skillbook`. Only its process sees our `adapters`, `app` and `state`, since users have packages so named."""

import sys
from pathlib import Path


def main() -> None:
    here = Path(__file__).parent
    sys.path.insert(0, str(here if (here / "adapters").is_dir() else here.parents[1]))  # a wheel, or a checkout
    from adapters.cli.main import main

    main()
