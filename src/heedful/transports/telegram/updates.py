"""Telegram's updates as heedful's events."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import msgspec

from heedful.chat.messages import Attachment, Message
from heedful.transports import Command, Event, Joined, Moved, Pressed, Reacted
from heedful.transports.reading import borrowed, within_limits
from heedful.transports.telegram import media, wire
from heedful.transports.telegram.ids import PLACEHOLDERS
from heedful.transports.telegram.rich import Rich
from heedful.transports.wire import unless_unreadable

KINDS = wire.Update.__struct_fields__

_COMMAND = re.compile(r"/([A-Za-z0-9_]+)(?:@(\w+))?(?:\s+(.*))?", re.DOTALL)
# The fields of service messages, which nobody wrote and nobody expects an answer to.
_SERVICE = re.compile(
    r"(new|left|delete)_chat_|chat_|.*(_created|_changed|_payment|_shared)$|(general_)?forum_|video_chat_|giveaway_|"
    r"suggested_post_(?!info)|checklist_tasks_|poll_option_|(unique_)?gift|pinned_|boost_|proximity_|write_access_|"
    r"connected_website|passport_data|web_app_data"
)


class Reader:
    def __init__(self, me: wire.User) -> None:
        self._id = me.id
        self._username = (me.username or "").lower()
        self._mention = re.compile(rf"(?:(?<![\w/@])|(?<!\S)/\w+)@{re.escape(self._username)}(?!\w)", re.I | re.ASCII)

    def read(self, updates: Sequence[Any]) -> list[Event]:
        events: list[Event] = []
        for raw in updates:
            with unless_unreadable("a Telegram update"):
                update = msgspec.convert(raw, wire.Update, strict=False)
                if event := self._event(update, raw):
                    events.append(event)
                elif update.message_reaction:
                    events += _reactions(update.message_reaction)
        return _tidied(events)

    def _event(self, update: wire.Update, raw: Any) -> Event | None:
        if update.message:
            return self._change(update.message) or self._said(update.message, raw["message"], edited=False)
        if update.edited_message:
            # A live location edits itself every few seconds.
            moving = "location" in raw["edited_message"]
            return None if moving else self._said(update.edited_message, raw["edited_message"], edited=True)
        if (query := update.callback_query) and query.data is not None:
            sender = str(query.user.id)
            return Pressed(_chat_id(query.message) if query.message else sender, sender, query.data)
        if (change := update.my_chat_member) and not change.chat.is_dm and change.chat.type != "channel":
            was_there = change.old_chat_member and change.old_chat_member.present
            if change.new_chat_member.present and not was_there:
                return Joined(str(change.chat.id), "group", change.chat.name)
        return None

    def _change(self, message: wire.Message) -> Moved | Joined | None:
        chat = message.chat
        if message.migrate_to_chat_id:
            return Moved(str(chat.id), str(message.migrate_to_chat_id))
        if message.migrate_from_chat_id:
            return Moved(str(message.migrate_from_chat_id), str(chat.id))
        members = message.new_chat_members
        if message.group_chat_created or (members and any(user.id == self._id for user in members)):
            return Joined(str(chat.id), "group", chat.name)
        return None

    def _said(self, message: wire.Message, raw: dict[str, Any], edited: bool) -> Message | Command | None:
        rich = Rich(raw.get("rich_message"))
        text, attachments = message.text or message.caption or rich.text, _attachments(message, raw)
        if not text and not attachments:
            if any(map(_SERVICE.match, raw)):
                return None
            attachments = [Attachment("a kind of message that cannot be shown")]

        replied = message.reply_to_message
        if replied and _is_topic_root(replied, message):
            replied = None
        # Of a message in another chat or topic, Telegram gives only the media and a quote.
        raw_replied = raw["reply_to_message"] if replied else raw.get("external_reply") or {}
        quote = message.quote.text if message.quote else replied and (replied.text or replied.caption)
        quote = quote or _description(raw_replied)

        user = message.user
        if message.sender_chat or not user or user.id in PLACEHOLDERS:
            author = message.sender_chat or message.chat
            sender, name, from_bot = f"chat/{author.id}", author.name, False
        else:
            sender, name, from_bot = str(user.id), user.name, user.is_bot

        is_dm = message.chat.is_dm
        answers_me = bool(replied and replied.user and replied.user.id == self._id)
        entities = message.entities or message.caption_entities or ()
        addressed = is_dm or answers_me or (self._is_in(rich) if rich.text else self._mentions_me(text, entities))
        if addressed:
            attachments += borrowed(_attachments(replied or wire.Reply(), raw_replied))
        said = Message(
            chat=_chat_id(message),
            id=str(message.message_id),
            sender=sender,
            text=text,
            name=name,
            addressed=addressed,
            kind="dm" if is_dm else "group",
            title=_title(message),
            at=message.date,
            edited_at=(message.edit_date or message.date) if edited else None,
            reply_to=str(replied.message_id) if replied else None,
            quote=quote,
            forwarded_from=message.forward_origin.name if message.forward_origin else None,
            album=str(message.media_group_id) if message.media_group_id else None,
            from_bot=from_bot,
            username=(user.username or "") if user and sender == str(user.id) else "",
            attachments=tuple(attachments),
            prose=_prose(text, entities),
        )
        said = within_limits(said)
        return said if edited else self._command(message, said) or said

    def _command(self, message: wire.Message, said: Message) -> Command | None:
        found = _COMMAND.fullmatch(message.text or "")
        # Someone else wrote the words of a forward, and of an inline bot's result.
        if not found or message.forward_origin or message.via_bot:
            return None
        name, bot, argument = found.groups("")
        as_code = any(entity.offset == 0 and entity.type in ("code", "pre") for entity in message.entities or ())
        if as_code or bot.lower() not in ("", self._username):
            return None
        return Command(said, name.lower(), argument.strip())

    def _is_in(self, rich: Rich) -> bool:
        return not rich.mentioned.isdisjoint([self._username, str(self._id)]) or self._mentions_me(rich.prose, ())

    def _mentions_me(self, text: str, entities: Sequence[wire.MessageEntity]) -> bool:
        if not entities:
            return "@" in text and bool(self._username and self._mention.search(text))
        return any(
            _words(text, entity).lower().endswith(f"@{self._username}")
            if entity.type in ("mention", "bot_command")
            else entity.user and entity.user.id == self._id
            for entity in entities
        )


def _reactions(change: wire.MessageReactionUpdated) -> list[Reacted]:
    """Telegram gives all of one person's reactions to a message, before and after. Anonymous ones are left out."""
    if not (user := change.user):
        return []
    old, new = ({each.emoji for each in listed} for listed in (change.old_reaction, change.new_reaction))
    chat, message = str(change.chat.id), str(change.message_id)
    return [Reacted(chat, message, str(user.id), emoji, user.name, emoji in old) for emoji in sorted(old ^ new)]


def _attachments(message: wire.Message | wire.Reply, raw: dict[str, Any]) -> list[Attachment]:
    text, entities = message.text or message.caption or "", message.entities or message.caption_entities or ()
    links = [
        Attachment(f'link on the words "{_words(text, entity)}": {entity.url}') for entity in entities if entity.url
    ]
    files = Rich(raw["rich_message"]).attachments if "rich_message" in raw else filter(None, [media.attachment(raw)])
    return [*files, *links]


def _prose(text: str, entities: Sequence[wire.MessageEntity]) -> str | None:
    if not (hidden := [entity for entity in entities if entity.type in ("code", "pre", "url", "email")]):
        return None
    units = bytearray(text.encode("utf-16-le"))
    for entity in hidden:
        span = slice(2 * entity.offset, 2 * (entity.offset + entity.length))
        units[span] = b" \0" * (len(units[span]) // 2)
    return units.decode("utf-16-le", "replace")


def _words(text: str, entity: wire.MessageEntity) -> str:
    start, end = 2 * entity.offset, 2 * (entity.offset + entity.length)
    return text.encode("utf-16-le")[start:end].decode("utf-16-le", "replace")


def _description(raw: dict[str, Any]) -> str | None:
    attachment = media.attachment(raw)
    return f"[{attachment.description}]" if attachment else Rich(raw.get("rich_message")).text or None


def _topic(message: wire.Message) -> int | None:
    """Plain reply chains have a thread id too, and so can General, as 1. Neither is a topic."""
    return message.message_thread_id if message.is_topic_message and message.message_thread_id != 1 else None


def _chat_id(message: wire.Message) -> str:
    topic = _topic(message)
    return f"{message.chat.id}:{topic}" if topic else str(message.chat.id)


def _is_topic_root(replied: wire.Reply, message: wire.Message) -> bool:
    """Telegram makes every message in a topic a reply to the one that opened it."""
    return replied.forum_topic_created is not None or replied.message_id == _topic(message)


def _title(message: wire.Message) -> str:
    replied = message.reply_to_message
    if not replied or not _topic(message):
        return message.chat.name
    # Only the root names a topic, so a reply to anything else leaves the known title alone.
    return f"{message.chat.name} / {replied.forum_topic_created.name}" if replied.forum_topic_created else ""


def _tidied(events: list[Event]) -> list[Event]:
    """Tell of each join and move once, and address all of an album if its caption is addressed."""
    moved_to = {event.new for event in events if isinstance(event, Moved)}
    albums = {(e.chat, e.album) for e in events if isinstance(e, Message) and e.album and e.addressed}
    told: set[Joined | Moved] = set()
    tidy = []
    for event in events:
        if isinstance(event, Message):
            if event.album and (event.chat, event.album) in albums:
                event = replace(event, addressed=True)
        elif isinstance(event, Joined | Moved):
            if event in told or (isinstance(event, Joined) and event.chat in moved_to):
                continue
            told.add(event)
        tidy.append(event)
    return tidy
