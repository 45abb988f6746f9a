"""HTML as a tree, so that text can only ever be written out as text."""

from collections.abc import Iterable
from typing import TypeAlias
from xml.etree.ElementTree import Element, tostring

from tidescale.errors import printable

Content: TypeAlias = str | Element | Iterable["Content"] | None


def tag(name: str, /, *content: Content, **attributes: str) -> Element:
    """`tag("td.number", "3", aria_label="...")`: classes follow the name, and an underscore is a hyphen."""
    name, *classes = name.split(".")
    element = Element(name, {key.replace("_", "-"): printable(value) for key, value in attributes.items()})
    if classes:
        element.set("class", " ".join(classes))
    _fill(element, content)
    return element


def _fill(element: Element, content: Content) -> None:
    if isinstance(content, Element):
        element.append(content)
    elif isinstance(content, str):
        if len(element):
            element[-1].tail = (element[-1].tail or "") + printable(content)
        else:
            element.text = (element.text or "") + printable(content)
    elif content is not None:
        for part in content:
            _fill(element, part)


def document(root: Element) -> str:
    return f"<!doctype html>\n{tostring(root, encoding='unicode', method='html')}\n"
