import pytest

from skills_store.markdown.reading import read
from skills_store.procedures.steps import procedure_of


def run_of(page, heading=""):
    outline = read(page)
    return procedure_of(outline, outline.find(heading) or outline.opening)


def texts(page, heading=""):
    return [step.text for step in run_of(page, heading).steps]


def titles(page, heading=""):
    return [step.title for step in run_of(page, heading).steps]


@pytest.mark.parametrize("count", [1, 3, 200])
@pytest.mark.parametrize("marker", ["{}. ", "{}) ", "1. ", "{}.\t", "{}. [ ] ", "\nStep {}: ", "\n**Step {}:** "])
@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_a_numbered_list_gives_its_items(count, marker, end):
    wanted = [f"Drain web-{at}." for at in range(1, count + 1)]
    items = "".join(f"{marker.format(at)}{text}\n" for at, text in enumerate(wanted, 1))
    page = f"# Drain\n\nTell the team first.\n\n## Steps\n\n{items}".replace("\n", end)

    assert texts(page) == titles(page) == wanted
    assert run_of(page).preface == "Tell the team first."


@pytest.mark.parametrize("indent", ["", "  ", "   ", "    ", "\t"])
def test_a_step_keeps_its_code_however_that_is_indented(indent):
    code = ["```make", "all:", "\tif x; then", "  y", "```"]
    page = "1. Build:\n\n" + "".join(f"{indent}{line}\n" for line in code) + "\n2. Ship.\n"

    assert texts(page) == ["Build:\n\n" + "\n".join(code), "Ship."]


@pytest.mark.parametrize(
    ("page", "text"),
    [
        ("10. Look:\n    - here\n      - and here", "Look:\n- here\n  - and here"),
        ("1. Look:\n- here\n  - and here", "Look:\n- here\n  - and here"),
        ("1. Run:\n\n       df -h", "Run:\n\n    df -h"),
        ("1. ```sh\n   df -h\n     /\n   ```", "```sh\ndf -h\n  /\n```"),
        ("1. See [it][board].\n\n[board]: https://x.example", "See [it][board].\n\n[board]: https://x.example"),
        ("**1. Drain**\n\nSlowly.", "**Drain**\n\nSlowly."),
        ("1. 3 nodes must be up.", "3 nodes must be up."),
    ],
)
def test_a_step_stands_alone(page, text):
    assert texts(page) == [text]


@pytest.mark.parametrize(
    ("step", "title"),
    [
        ("Check **the** [board](https://x.example) of `<pod>`:\n   - a\n   - b", "Check the board of <pod>"),
        ("```sh\n   df -h\n   ```", "df -h"),
        ("Open {{ $labels.instance }}\n   at once.", "Open {{ $labels.instance }} at once."),
        ("Look at the queue's length. Then " + "wait " * 30, "Look at the queue's length."),
        (
            "Look at a big queue, e.g. Mail, and " + "wait " * 30,
            "Look at a big queue, e.g. Mail, and" + " wait" * 11 + "…",
        ),
    ],
)
def test_a_title_is_one_short_plain_line(step, title):
    assert titles(f"1. {step}") == [title]


def test_a_warning_between_two_steps_is_shown_with_both():
    page = "1. Drain.\n\n> **Warning:** never both at once.\n\n2. Reboot.\n3. Wait.\n\nThen tell the team."
    warning = "> **Warning:** never both at once."

    assert texts(page) == [f"Drain.\n\n{warning}", f"{warning}\n\nReboot.", "Wait.\n\nThen tell the team."]
    assert titles(page) == ["Drain.", "Reboot.", "Wait."]


def test_a_second_list_follows_with_what_introduces_it():
    page = "## Look\n1. A.\n2. B.\n\nNote it.\n\nIf it is full:\n\n1. C.\n\n## Mend\n1. D.\n\n## Notes\nAsk Ana."

    assert texts(page) == ["A.", "B.\n\nNote it.", "If it is full:\n\nC.", "**Mend**\n\nD.\n\n**Notes**\n\nAsk Ana."]
    assert [step.section for step in run_of(page).steps] == [1, 1, 1, 2]


def test_numbered_headings_are_the_steps():
    page = "# Upgrade\n## Step 1: Drain\n1. A.\n2. B.\n## Step 2\nReboot it.\n## 3. Wait"

    assert texts(page) == ["**Drain**\n\n1. A.\n2. B.", "Reboot it.", "**Wait**"]


@pytest.mark.parametrize("title", ["Disk full", "DiskFull"])
def test_without_numbers_the_subheadings_are_the_steps(title):
    page = f"# {title}\n## Look\nAt it.\n### Closely\nVery.\n## Clean\n```\nrm x\n```\n## Confirm\nIt is gone."

    assert titles(page) == ["Look", "Clean", "Confirm"]
    assert texts(page)[0] == "**Look**\n\nAt it.\n\n**Closely**\n\nVery."


def test_a_command_above_the_subheadings_is_a_step():
    assert titles("Restart it:\n```\nboot\n```\n## If that fails\nCall Ana.") == ["Restart it", "If that fails"]


@pytest.mark.parametrize("text", ["Restart it.", "- Look.\n- Mend.", "- [Board](https://x.example)"])
def test_other_text_is_one_step(text):
    assert texts(f"# Disk\n\n{text}") == texts(f"## A\n{text}\n## B\nNo.", "A") == [text]


def test_only_a_section_with_no_text_has_no_steps():
    assert texts("# Disk\n") == texts("## A\n## B\nText.", "A") == []
    assert titles("# Disk\n## Drain\n## Reboot") == ["Drain", "Reboot"]


@pytest.mark.parametrize(("looking", "steps"), [("Look.", ["Diagnosis"]), ("1. Look.\n2. Ask.", ["Look.", "Ask."])])
def test_an_alerts_page_is_explained_before_its_steps(looking, steps):
    page = f"# DiskFull\n## Meaning\nFull.\n## Impact\nBad.\n## Diagnosis\n{looking}\n## Mitigation\nClean."

    assert titles(page) == [*steps, "Mitigation"]
    assert run_of(page).preface == "**Meaning**\n\nFull.\n\n**Impact**\n\nBad."


def test_a_plain_pages_only_list_is_its_steps_however_much_follows():
    page = "# Disk\n\nDo these:\n\n1. Look.\n2. Clean.\n\n" + "Then write down what filled it. " * 12

    assert titles(page) == ["Look.", "Clean."]


def test_causes_are_not_ticked_one_by_one():
    page = "## Causes\nIt is one of:\n\n1. Logs.\n2. Dumps.\n\n## Fix\n1. Run:\n   ```\n   clean\n   ```\n2. Wait."

    assert titles(page) == ["Causes", "Run", "Wait."]


def test_the_steps_of_several_problems_never_run_together():
    page = "# Db\n\n> Never restart both.\n\n## DiskFull\nCalmly:\n\n1. A.\n2. B.\n## HighLoad\n1. C.\n2. D."

    assert titles(page) == ["DiskFull", "HighLoad"]
    assert texts(page, "DiskFull") == ["A.", "B."]
    assert run_of(page, "DiskFull").preface == "> Never restart both.\n\nCalmly:"


def test_a_list_that_is_set_in_longer_prose_is_no_steps():
    page = "It is one of:\n\n1. Logs.\n2. Dumps.\n\n" + "Find out which it is. " * 20

    assert titles(f"## Causes\n{page}\n\n## Cure\nClean.") == ["Causes", "Cure"]


def test_a_handbooks_lists_never_run_together():
    prose = "".join(f"## Topic {at}\n{'It is so. ' * 700}\n" for at in "AB")
    page = f"## Scale up\n1. Add.\n2. Wait.\n## Scale down\n1. Remove.\n{prose}"

    assert titles(page) == ["Scale up", "Scale down", "Topic A", "Topic B"]
