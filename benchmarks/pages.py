"""How long `skillbook check` takes over large and awkward HTML pages: python -m benchmarks.pages"""

import tempfile
import time
from pathlib import Path

from typer.testing import CliRunner

from adapters.cli.main import cli

PAGES = {
    "one sentence": "<p>Restart the queue.</p>",
    "a list of 2,500": "<ol>" + "<li>Do step</li>" * 2500 + "</ol>",
    "a list of 5,000": "<ol>" + "<li>Do step</li>" * 5000 + "</ol>",
    "a table of 150 KB": "<table>" + "<tr><td><b>db-1.example</b></td><td>primary</td></tr>" * 2800 + "</table>",
    "a table of 1 MB": "<table>" + "<tr><td>db-1.example</td><td>primary</td></tr>" * 22_000 + "</table>",
    "1.2 MB of CSS": "<style>" + ".c1{color:red}" * 86_000 + "</style><p>Restart the queue.</p>",
    "1.2 MB of script": "<script>" + "var a = '<p>';" * 86_000 + "</script><p>Restart the queue.</p>",
    "20,000 levels": "<div>" * 20_000 + "Restart the queue.",
}


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        for title, html in PAGES.items():
            Path(folder, "page.html").write_text(html, encoding="utf-8")
            started = time.process_time()
            result = CliRunner().invoke(cli, ["check", folder], catch_exceptions=False)
            print(
                f"{title:20}{time.process_time() - started:6.2f} s of CPU, {'refused' if result.exit_code else 'taken'}"
            )


if __name__ == "__main__":
    main()
