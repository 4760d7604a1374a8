"""The HTML that reports are built from."""

from __future__ import annotations

import base64
from collections.abc import Iterable, Sequence
from html import escape
from pathlib import Path

from edge.core.frame import Picture
from edge.imaging.preprocessing import as_jpeg
from edge.sinks.web import STATIC

STYLES = (STATIC / "tokens.css", Path(__file__).with_name("style.css"))


def page(title: str, parts: Iterable[str]) -> bytes:
    """`parts` are HTML. Every other function here takes text, and gives HTML."""
    policy = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
    style = "".join(path.read_text("utf-8") for path in STYLES)
    head = (
        '<!doctype html><html lang="en"><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f'<meta http-equiv="Content-Security-Policy" content="{policy}">'
        f"<title>{escape(title)}</title><style>{style}</style><main>{tag('h1', title)}"
    )
    return "\n".join([head, *parts, "</main></html>\n"]).encode(errors="replace")


def tag(name: str, text: str, attributes: str = "") -> str:
    return f"<{name} {attributes}>{escape(text)}</{name}>"


def warning(text: str) -> str:
    return tag("p", text, 'class="warning"')


def box(kind: str, parts: Iterable[str]) -> str:
    """Takes HTML."""
    return f'<div class="{kind}">{"".join(parts)}</div>'


def figure(picture: Picture, caption: str, note: str) -> str:
    source = f"data:image/jpeg;base64,{base64.b64encode(as_jpeg(picture, 80)).decode()}"
    words = f"{tag('b', caption)}<br>{tag('small', note)}"
    return f'<figure><img alt="" src="{source}"><figcaption>{words}</figcaption></figure>'


def table(rows: Sequence[Sequence[str]]) -> str:
    """The first row holds the titles."""
    return table_of_cells(
        [[tag("td" if number else "th", cell) for cell in row] for number, row in enumerate(rows)]
    )


def table_of_cells(rows: Iterable[Iterable[str]]) -> str:
    """Takes HTML."""
    body = "".join(f"<tr>{''.join(row)}</tr>" for row in rows)
    # It can take the focus, so that a keyboard can scroll it.
    return f'<div class="scroll" tabindex="0"><table>{body}</table></div>'
