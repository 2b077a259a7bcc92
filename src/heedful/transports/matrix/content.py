"""What an event says, and whether it speaks to the bot. No I/O."""

import re
from typing import Any
from urllib.parse import unquote

from heedful.chat.messages import Attachment
from heedful.transports.matrix import ids, media
from heedful.transports.matrix.rooms import short
from heedful.transports.matrix.wire import ENCRYPTED, RoomEvent, text_at
from heedful.transports.wire import dig

UNREADABLE = Attachment(
    "an encrypted message that could not be decrypted, as its key has not reached you. Its sender can send it again; "
    "if that fails too, they should first type /discardsession, and let their app send to unverified devices"
)

# Older clients begin a reply with a copy of what it answers. Anyone can write anything there.
_FALLBACK = re.compile(r"> (?:\* )?<@[^\n]*(?:\n|$)(?:>[^\n]*(?:\n|$))*\n?")
_PILL = re.compile(r"""href=["'](?:https://matrix\.to/#/|matrix:u/)([^"'?]{1,800})""")
_POLLS = ("m.poll.start", "org.matrix.msc3381.poll.start")


def said(event: RoomEvent) -> tuple[str, tuple[Attachment, ...]]:
    """Its words and its files. Both are empty if it is no message."""
    content, body = event.content, text_at(event.content, "body")
    msgtype = text_at(content, "msgtype")
    if event.state_key is not None or event.redacted or msgtype == "m.key.verification.request":
        return "", ()
    if event.type == ENCRYPTED:
        return "", (UNREADABLE,)
    if event.type == "m.sticker":
        return "", (Attachment(f"sticker, {short(body)}"),)
    if event.type in _POLLS:
        return "", (Attachment(f"poll, {short(text_at(content, 'org.matrix.msc1767.text') or body)}"),)
    if event.type != "m.room.message":
        return "", ()
    if replied_to(event) and (fallback := _FALLBACK.match(body)):
        body = body[fallback.end() :]
    if msgtype in media.FILES:
        is_caption = text_at(content, "filename") not in ("", body)
        return body if is_caption else "", (media.attachment(content),)
    if msgtype == "m.location":
        return "", (Attachment(f"location, {short(text_at(content, 'geo_uri'))}"),)
    return f"/me {body}" if msgtype == "m.emote" else body, ()


def replied_to(event: RoomEvent) -> str:
    return _event_id(text_at(event.content, "m.relates_to", "m.in_reply_to", "event_id"))


def is_falling_back(event: RoomEvent) -> bool:
    """In a thread, each message poses as a reply to the one before it, for clients that know no threads."""
    return bool(thread_of(event)) and dig(event.content, "m.relates_to", "is_falling_back") is True


def thread_of(event: RoomEvent) -> str | None:
    return _event_id(event.related("m.thread")) or None


def is_from_bot(event: RoomEvent) -> bool:
    return event.content.get("msgtype") in ("m.notice", "m.server_notice")


def _event_id(given: str) -> str:
    return given if ids.EVENT.fullmatch(given) else ""


class Mentions:
    def __init__(self, user: str, display_name: str) -> None:
        self._user, local = user, ids.localpart(user)
        # With no server after it, or with the bot's own.
        typed = rf"@{re.escape(local)}(?::{re.escape(ids.server_of(user))})?(?![\w=/+-]|[.:][\w\[])"
        names = "|".join(map(re.escape, filter(None, (display_name, local))))
        self._typed = re.compile(rf"(?<![\w/@]){typed}", re.IGNORECASE)
        self._called = re.compile(rf"(?:{names})[:,]\s", re.IGNORECASE)
        link = r"\[[^]\n]{1,300}\]\(https://matrix\.to/#/[^)\s]{1,800}\)"
        self._leading = re.compile(rf"\s*(?:{link}|{typed}|@?(?:{names}))[:,]?\s+", re.IGNORECASE)

    def are_in(self, content: dict[str, Any], words: str) -> bool:
        """Whether the message mentions the bot. A ping of the whole room does not count."""
        if isinstance(users := dig(content, "m.mentions", "user_ids"), list) and self._user in users:
            return True
        pills = _PILL.findall(text_at(content, "formatted_body").rpartition("</mx-reply>")[2])
        if any(unquote(pill).removeprefix("@") == self._user[1:] for pill in pills) or self._typed.search(words):
            return True
        return "m.mentions" not in content and bool(self._called.match(words))

    def without_leading(self, words: str) -> str:
        return words[found.end() :] if (found := self._leading.match(words)) else words
