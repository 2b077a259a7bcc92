"""A model's Markdown as text plus entities.

No `parse_mode` is used, so there is no syntax left for Telegram to reject. The danger that remains is a faithful
Markdown parser: it hides `<tags>`, and reads `2*3*4`, `__init__` and parts of URLs as emphasis. In a chat those are
text. So the parser's events are corrected before telegramify-markdown lays them out. Its own entry point is passed
over because that also reads `$a and $b` as a formula and `a || b || c` as a spoiler.
"""

import re
from bisect import bisect_left
from collections.abc import Iterator
from typing import Any

import pyromark
from telegramify_markdown import MessageEntity
from telegramify_markdown.config import RenderConfig
from telegramify_markdown.converter import EventWalker

MAX_MARKDOWN = 200_000
"""Characters. Anything longer goes as it is written."""

_OPTIONS = pyromark.Options.ENABLE_TABLES | pyromark.Options.ENABLE_STRIKETHROUGH | pyromark.Options.ENABLE_TASKLISTS
_URL = re.compile(rb"https?://[^\s<>\[\]()`\"|]+")
_LINKABLE = re.compile(r"https?://[^\s/]+\.[^\s/.]+(/\S*)?", re.IGNORECASE)
_STYLES = ("Emphasis", "Strong", "Strikethrough")

_CONFIG = RenderConfig.isolated()
_CONFIG.cite_expandable = False
_CONFIG.markdown_symbol.unordered_list_item = "•"
for _level in range(1, 5):
    setattr(_CONFIG.markdown_symbol, f"heading_level_{_level}", "")


def render(markdown: str) -> tuple[str, list[MessageEntity]]:
    """If formatting would lose the whole text or one of its URLs, the Markdown comes back as it is."""
    if len(markdown) > MAX_MARKDOWN:
        return markdown, []
    text, entities, _ = EventWalker(_CONFIG, markdown).walk(tuple(_corrected(markdown)))
    kept = " ".join([text, *(entity.url for entity in entities if entity.url)])
    if not text.strip() or not _urls(markdown) <= _urls(kept):
        return markdown, []
    return text, entities


def _urls(text: str) -> set[bytes]:
    return {url.rstrip(b"*_~.,;:!?'\\") for url in _URL.findall(text.encode())}


def _corrected(markdown: str) -> Iterator[Any]:
    source = markdown.encode()
    urls = [found.span() for found in _URL.finditer(source)]
    closers: list[list[Any] | None] = []  # For each open element, the events to put in place of its end.
    in_table = False
    previous: Any = None
    events: Any = pyromark.events_with_range(markdown, options=_OPTIONS)
    for event, span in events:
        [(kind, value)] = event.items() if isinstance(event, dict) else [(event, None)]
        if kind in ("Html", "InlineHtml"):
            yield {"Text": value}
        elif kind == "End":
            in_table = in_table and value != "Table"
            closer = closers.pop()
            yield from [event] if closer is None else closer
        elif kind != "Start":
            yield event, span
        else:
            [(tag, detail)] = value.items() if isinstance(value, dict) else [(value, None)]
            written = source[span["start"] : span["end"]] if tag in (*_STYLES, "Link", "Image") else b""
            in_table = in_table or tag == "Table"
            closer = None
            if tag in _STYLES and _is_literal(tag, written, source, span["start"], urls):
                marks = written[: 2 if tag == "Strong" or written.startswith(b"~~") else 1]
                closer = [{"Text": marks.decode()}]
                yield from closer
            elif tag in ("Link", "Image"):
                url = detail["dest_url"]
                if detail["link_type"] in ("Autolink", "Email"):
                    closer = []
                elif in_table or written.startswith((b"[]", b"![]")) or not _LINKABLE.fullmatch(url):
                    # Telegram would drop this link. It may not be one at all: `handlers[name](event)`.
                    yield {"Text": "["}
                    closer = [{"Text": f"]({url})"}]
                else:
                    yield {"Start": {"Link": detail}}, span
                    closer = [{"End": "Link"}]
            elif tag == "HtmlBlock":
                yield {"Start": "Paragraph"}, span
                closer = [{"End": "Paragraph"}]
            else:
                if tag in ("CodeBlock", "BlockQuote", "Table") and previous in ("Text", "Code"):
                    yield "SoftBreak"  # In a tight list, nothing else ends the item's line.
                yield event, span
            closers.append(closer)
        previous = "Text" if kind == "End" and value in (*_STYLES, "Link") else kind


def _is_literal(tag: str, written: bytes, source: bytes, start: int, urls: list[tuple[int, int]]) -> bool:
    """Whether the marks around `written` are part of the text, and not a style."""
    if tag == "Strikethrough" and not written.startswith(b"~~"):
        return True
    in_word = re.fullmatch(rb"[A-Za-z0-9/\\=]", source[start - 1 : start])
    if in_word or re.fullmatch(rb"__\w+__", written):
        return True
    before = bisect_left(urls, (start, 0))
    return before > 0 and start < urls[before - 1][1]
