"""What the pages have in common. They need no script, and ask for nothing from outside."""

from importlib.resources import files
from xml.etree.ElementTree import Element

from tidescale.timeline.markup import Content, document, tag
from tidescale.timeline.words import Table

_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:"


def whole_page(title: str, *body: Content) -> str:
    head = tag(
        "head",
        tag("meta", charset="utf-8"),
        tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        tag("meta", http_equiv="Content-Security-Policy", content=_POLICY),
        # Or a browser would ask the page's server for one.
        tag("link", rel="icon", href="data:,"),
        tag("title", title),
        tag("style", files(__package__).joinpath("page.css").read_text(encoding="utf-8")),
    )
    return document(tag("html", head, tag("body", body), lang="en"))


def figure(label: str, value: str, remark: str) -> Element:
    return tag("div", tag("small", label), tag("strong", value), tag("small", remark))


def html_table(name: str, table: Table) -> Element:
    heading = tag("tr", (tag("th", cell, scope="col") for cell in table[0]))
    lines = (tag("tr", (tag("td", cell) for cell in line)) for line in table[1:])
    return tag("div.wide", tag(name, tag("thead", heading), tag("tbody", lines)))
