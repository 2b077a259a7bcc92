"""Reading a trace from a file: JSON Lines, or a Telegram Desktop export."""

import codecs
import re
import unicodedata
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from difflib import get_close_matches
from functools import lru_cache
from pathlib import Path
from typing import Any, get_args

import msgspec

from heedful.chat.messages import MESSAGE_CHARACTERS, ChatKind
from heedful.errors import HeedfulError
from heedful.replay import telegram
from heedful.replay.trace import LAST_AT, Line, Trace, assemble, folded

FILE_BYTES = 1_000_000_000
NAME_CHARACTERS = 500

_EXPORT = re.compile(rb'"messages"\s*:\s*\[|"(?:chats|personal_information)"\s*:\s*\{')


class _Row(msgspec.Struct, frozen=True):
    at: str | float
    chat: str | int
    sender: str | int
    text: str
    kind: ChatKind | None = None
    id: str | int | None = None
    reply_to: str | int | None = None
    addressed: bool | None = None


def load(path: Path, *, bot: Sequence[str] = (), chats: Sequence[str] = (), days: float | None = None) -> Trace:
    """`bot` says who the bot is in a Telegram export."""
    try:
        path = path / "result.json" if path.is_dir() else path
        with path.open("rb") as file:
            # A pipe has no size, so the read is bounded too.
            if path.stat().st_size > FILE_BYTES or len(data := file.read(FILE_BYTES + 1)) > FILE_BYTES:
                raise HeedfulError(f"a trace may hold {FILE_BYTES // 10**6:,} MB; export fewer chats or days")
        data = data.removeprefix(codecs.BOM_UTF8)
        data.decode()  # First, so that a wrong encoding is not mistaken for anything else.
        if data.lstrip()[:1] == b"<":
            raise HeedfulError("this is HTML; in Telegram Desktop, export with the format set to JSON")
        if _EXPORT.search(data):
            return assemble(*telegram.read(data, bot), chats=chats, days=days)
        if bot:
            raise HeedfulError('--bot is for Telegram exports; in JSON Lines, each message says if it is "addressed"')
        return assemble(_lines(data.decode()), chats=chats, days=days)
    except OSError as error:
        raise HeedfulError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise HeedfulError(f"{path}: this is not UTF-8 text; save it as UTF-8") from None
    except RecursionError:
        raise HeedfulError(f"{path}: its JSON is nested too deeply") from None
    except HeedfulError as error:
        raise HeedfulError(f"{path}: {error}") from None


def _lines(text: str) -> Iterator[Line]:
    seen: set[_Row] = set()
    kinds: dict[str, ChatKind] = {}
    spellings: dict[str, str] = {}
    zones: set[bool] = set()
    for number, written in enumerate(re.split(r"\r\n?|\n", text), 1):
        if not written.strip():
            continue
        try:
            row = _row(written)
            at, zoned = _time(row.at)
            chat, sender = _name(row.chat), _name(row.sender)
            if (first := spellings.setdefault(folded(chat), chat)) != chat:
                raise ValueError(f"chat {chat!r} is spelt {first!r} above; spell one chat alike, and two apart")
            kind = row.kind or kinds.get(chat, "group")
            zones.add(zoned)
            if len(zones) > 1:
                raise ValueError("some times have a zone and some have none; give all of them one")
            if kinds.setdefault(chat, kind) != kind:
                raise ValueError(f"chat {chat!r} is a {kind} here, but a {kinds[chat]} above")
        except ValueError as error:
            raise HeedfulError(f"line {number}: {error}") from None
        # The inbox, too, takes a message that is delivered twice only once.
        if row.id is None or row not in seen:
            seen.add(row)
            id, reply_to = (None if each is None else _name(each) for each in (row.id, row.reply_to))
            yield Line(at, chat, chat, kind, id, sender, sender, row.text, bool(row.addressed), reply_to)


def _name(given: str | int) -> str:
    return unicodedata.normalize("NFC", str(given).strip())


def _row(written: str) -> _Row:
    try:
        fields = msgspec.json.decode(written, type=dict[str, Any])
    except msgspec.DecodeError as error:
        raise ValueError(f"{error}. A trace has one JSON object a line, or is a Telegram result.json") from None
    _refuse_misspelt(frozenset(fields))
    if isinstance(kind := fields.get("kind"), str):
        fields["kind"] = folded(kind)
        if fields["kind"] not in get_args(ChatKind):
            raise ValueError(f'"kind" is {kind[:40]!r}; it must be "group" or "dm"')
    row = msgspec.convert(fields, _Row, strict=False)
    if len(row.text) > MESSAGE_CHARACTERS:
        raise ValueError(f"a message may hold {MESSAGE_CHARACTERS:,} characters, not {len(row.text):,}")
    if not all(0 < len(str(name).strip()) <= NAME_CHARACTERS for name in (row.chat, row.sender)):
        raise ValueError(f'"chat" and "sender" hold 1 to {NAME_CHARACTERS} characters')
    return row


@lru_cache
def _refuse_misspelt(keys: frozenset[str]) -> None:
    """Other keys are welcome, but a misspelt "addressed" would quietly turn an ask into chatter."""
    known = frozenset(_Row.__struct_fields__)
    for key in sorted(keys - known):
        for meant in get_close_matches(key.lower(), known - keys, 1, cutoff=0.8):
            raise ValueError(f"unknown key {key!r}; did you mean {meant!r}?")


def _time(at: str | float) -> tuple[float, bool]:
    """Seconds since 1970, and whether a zone fixed them."""
    zoned = True
    if isinstance(at, str):
        try:
            moment = datetime.fromisoformat(at.strip())
        except ValueError:
            raise ValueError(f'"at" is {at[:40]!r}; write it like "2024-03-04T09:03:14Z"') from None
        zoned = moment.tzinfo is not None
        seconds = moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    else:
        seconds = at
    if not 0 <= seconds < LAST_AT:
        raise ValueError(f'"at" is {at!r}, outside the years 1970 to 2199; a number counts seconds, not milliseconds')
    return seconds, zoned
