"""One driver for each CLI. A driver runs one turn in a fresh process, so the loadout is worked out anew each time."""
