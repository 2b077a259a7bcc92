"""A model's Markdown as the HTML that Matrix clients show. Every tag is made here, and all else is escaped."""

import json
import re
from functools import lru_cache
from html import escape, unescape
from typing import Any

from heedful.chat.messages import clean
from heedful.transports import markdown
from heedful.transports.splitting import split_text
from heedful.transports.wire import dig

TEXT_BYTES = 14_000
HTML_BYTES = 30_000
"""An event may take 65,536 bytes. It holds both forms, and encryption adds a third."""

_TAGS = {
    "Paragraph": "p",
    "BlockQuote": "blockquote",
    "Item": "li",
    "Emphasis": "em",
    "Strong": "strong",
    "Strikethrough": "del",
    "Table": "table",
    "TableRow": "tr",
}
_LONE = {"SoftBreak": "<br>", "HardBreak": "<br>", "Rule": "<hr>"}
_ROOM_PING = re.compile(r"@(?=room\b)", re.IGNORECASE)


def unpinged(text: str) -> str:
    """Older servers and clients ignore `m.mentions`, and look for this word. The joiner cannot be seen."""
    return _ROOM_PING.sub("@\u2060", text)


def json_bytes(text: str) -> int:
    """nio writes JSON in ASCII before it encrypts, which is never shorter than the UTF-8 that a server counts."""
    return len(json.dumps(text)) - 2


@lru_cache(maxsize=8)
def parts_of(text: str, form: str) -> tuple[dict[str, str], ...]:
    """The text fields of each message that it takes."""
    text = unpinged(clean(text))
    if form != "markdown":
        return tuple({"body": piece} for piece in split_text(text, TEXT_BYTES, json_bytes))
    return tuple(_formatted(text, TEXT_BYTES))


def _formatted(text: str, most: int) -> list[dict[str, str]]:
    parts = []
    for piece in markdown.split_markdown(text, most, json_bytes):
        html = render(piece)
        if html is None:
            parts.append({"body": piece})
        elif json_bytes(html) <= HTML_BYTES:
            parts.append({"body": piece, "format": "org.matrix.custom.html", "formatted_body": html})
        else:
            parts += _formatted(piece, most // 2) if most > 1000 else [{"body": piece}]
    return parts


def render(text: str) -> str | None:
    """None if it needs no HTML, or would lose something by it."""
    if (events := markdown.events(text)) is None:
        return None
    out: list[str] = []
    closing: list[str] = []
    for event in _with_whole_lists(events):
        kind, value = markdown.variant(event)
        if kind == "Start":
            opening, end = _tags(*markdown.variant(value), in_head="</tr></thead>" in closing)
            out.append(opening)
            closing.append(end)
        elif kind == "End":
            out.append(closing.pop())
        elif kind == "Code":
            out.append(f"<code>{escape(value, quote=False)}</code>")
        elif kind == "TaskListMarker":
            out.append("☑ " if value else "☐ ")
        elif kind == "Text":
            written = escape(value, quote=False)
            out.append(written if "</code></pre>" in closing else written.replace("\n", "<br>"))
        else:
            out.append(_LONE.get(kind, ""))
    html = unpinged("".join(out))
    if html.startswith("<p>") and html.endswith("</p>") and html.count("<p>") == 1:
        html = html[3:-4]
    shown = unescape(re.sub(r'<a href="([^"]*)">|<[^>]*>', r"\1", html))
    return html if html != escape(text, quote=False) and markdown.is_faithful(text, shown) else None


def _with_whole_lists(events: list[Any]) -> list[Any]:
    """The parser starts a list at each numbered item, to keep its number. Those that count on are joined again."""
    joined: list[Any] = []
    numbers: list[int | None] = []
    ended = None
    for event in events:
        if isinstance(start := dig(event, "Start"), dict) and "List" in start:
            numbers.append(start["List"])
            if ended is not None and start["List"] == ended + 1:
                joined.pop()
                ended = None
                continue
        ended = numbers.pop() if dig(event, "End", "List") is not None else None
        joined.append(event)
    return joined


def _tags(name: str, detail: Any, *, in_head: bool) -> tuple[str, str]:
    match name:
        case "Link":
            return f'<a href="{escape(detail["dest_url"])}">', "</a>"
        case "CodeBlock":
            language = re.match(r"[\w+#-]{1,40}", markdown.variant(detail)[1] or "")
            return f'<pre><code class="language-{language[0]}">' if language else "<pre><code>", "</code></pre>"
        case "List" if detail not in (None, 1):
            return f'<ol start="{detail}">', "</ol>"
        case "TableHead":
            return "<thead><tr>", "</tr></thead>"
        case "List":
            tag = "ul" if detail is None else "ol"
        case "Heading":
            tag = detail["level"].lower()
        case "TableCell":
            tag = "th" if in_head else "td"
        case _:
            tag = _TAGS.get(name, "span")
    return f"<{tag}>", f"</{tag}>"
