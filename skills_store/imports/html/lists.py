"""A page's lists, nested and numbered as a browser shows them."""

import re
from collections import defaultdict

from turbohtml import Element, Node, Text

_LEVEL = re.compile(r"\blst-(kix_\S+)-(\d)\b")  # Google Docs' class: the list's id, and the level
_NUMBER = re.compile(r"\s*([-+]?[0-9]{1,9})")
HEADINGS = "h1, h2, h3, h4, h5, h6"


def arrange_lists(content: Element) -> None:
    """Leaves each sub-list inside its item, and each numbered item's number in its `value`."""
    counts: defaultdict[str, dict[int, int]] = defaultdict(dict)
    for each in content.select("ol, ul"):
        _take_in_strays(each)
        name, level = _place(each) or ("", 0)
        # Google Docs cuts a list wherever something interrupts it, and marks only a fresh start.
        last = counts[name].get(level, 0) if name and not each.has_class("start") else 0
        last = _number(each, last + 1) if each.tag == "ol" else last
        counts[name] = {above: count for above, count in counts[name].items() if above < level} | {level: last}
    for parent in dict.fromkeys(each.parent for each in content.select("ol, ul") if _place(each)):
        assert parent
        _nest_levels(parent)


def integer(element: Element, attribute: str, default: int) -> int:
    """An attribute's number as a browser reads it: up to the first character that is no digit."""
    found = _NUMBER.match(element.attr(attribute) or "")
    return int(found[1]) if found else default


def _place(node: Node) -> tuple[str, int] | None:
    found = _LEVEL.search(node.attr("class") or "") if isinstance(node, Element) and node.tag in ("ol", "ul") else None
    return (found[1], int(found[2])) if found else None


def _items(holder: Element) -> list[Element]:
    return [each for each in holder.children if isinstance(each, Element) and each.tag == "li"]


def _take_in_strays(holder: Element) -> None:
    """Moves into an item what stands after it. Editors put a sub-list there, and a browser still indents it."""
    item = None
    for child in list(holder.children):
        if isinstance(child, Element) and child.tag == "li":
            item = child
        elif item is not None and (isinstance(child, Element) or (isinstance(child, Text) and child.data.strip())):
            item.append(child if isinstance(child, Element) else child.wrap(Element("div")))


def _number(holder: Element, first: int) -> int:
    """Numbers the items, and gives the last number."""
    items = [each for each in holder.select("li") if each.closest("ol, ul") == holder]
    step = -1 if "reversed" in holder.attrs else 1
    number = integer(holder, "start", first if step > 0 else len(items)) - step
    for item in items:
        number = integer(item, "value", number + step)
        item.attrs["value"] = str(number)
    return number


def _nest_levels(parent: Node) -> None:
    """Moves each deeper list under the item before it, along with whatever stands between the two."""
    open_items: dict[int, Element] = {}
    between: list[Node] = []
    for child in list(parent.children):
        if not (isinstance(child, Element) and (place := _place(child))):
            between.append(child)
            if isinstance(child, Element) and child.matches(HEADINGS):
                open_items.clear()
            continue
        open_items = {level: item for level, item in open_items.items() if level < place[1]}
        if open_items:
            open_items[max(open_items)].extend([*between, child])
        between = []
        if items := _items(child):
            open_items[place[1]] = items[-1]
