"""The program behind the example commands. Its services are make-believe: all that it touches is one file."""

import sys
from pathlib import Path

SERVICES = ("api", "web", "worker")


def main(restarts: Path, restart: str | None) -> int:
    if restart:
        with restarts.open("a") as log:
            print(restart, file=log)
        print(f"{restart} restarted")
        return 0
    healthy = restarts.exists() and "worker" in restarts.read_text().split()
    print("api     ok\nweb     ok")
    print("worker  ok" if healthy else "worker  FAIL  has taken no job for 14 minutes; 1,203 are queued")
    return 0 if healthy else 1


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), next(iter(sys.argv[2:]), None)))
