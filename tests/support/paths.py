"""Where the checkout is, and the optional folder of real skills and recorded payloads beside it."""

from pathlib import Path

ROOT = Path(__file__).parents[2]
SHARED = ROOT.parent / "shared"
