"""A Slack canvas as Markdown. Its HTML is Quip's, which says in classes what HTML would say in tags."""

from turbohtml import Element, Text, parse

from skills_store.imports.html.markdown import MarkdownWriter

_NUMBERED, _CHECKLIST = '[data-section-style="6"]', '[data-section-style="7"]'


def canvas_as_markdown(text: str, max_chars: int) -> str:
    """Raises `UnusableError`."""
    content = parse(text.replace("\N{ZERO WIDTH SPACE}", "")).select("body, frameset")[0]  # it fills an empty line
    content.remove("script, style, control img")  # an emoji's name follows its picture
    for link in content.select("lnk"):
        link.tag = "a"
    for picture in content.select("img"):  # its address needs a sign-in
        picture.replace_with(Text(f"[image: {picture.attr('alt') or 'not shown'}]"))
    for each in content.select(f"{_NUMBERED} ul"):
        each.tag = "ol"
    for item in content.select("ul > li[value]"):  # the first of any list has one
        del item.attrs["value"]
    for item in content.select(f"{_CHECKLIST} li"):
        item.insert(0, Text("[x] " if item.has_class("checked") else "[ ] "))
    for end in content.select("li > br:last-child"):
        if not (isinstance(after := end.next_sibling, Text) and after.data.strip()):
            end.decompose()
    _join_code(content)
    return MarkdownWriter(max_chars).write(content) + "\n"


def _join_code(content: Element) -> None:
    """Makes one block of each run of code lines, which come as a paragraph each."""
    goes_on = set(content.select("p.prettyprint + p.prettyprint"))
    block = content
    for line in content.select("p.prettyprint"):
        if line not in goes_on:
            line.insert_before(block := Element("pre"))
        block.append(line)
