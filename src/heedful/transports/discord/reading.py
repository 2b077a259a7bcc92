"""Discord's messages and reactions as heedful's events."""

import re
from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime

import hikari
from hikari.messages import MessageSnapshot

from heedful.chat.attachments import attachment
from heedful.chat.messages import Attachment, Message
from heedful.transports import Command, Reacted
from heedful.transports.commands import command
from heedful.transports.discord import ids, wire
from heedful.transports.discord.directory import Directory
from heedful.transports.discord.files import Files
from heedful.transports.reading import blanked, borrowed, cut, within_limits

DESCRIPTION_CHARACTERS = 2000

# Every other type is a notice from Discord, such as a pin or a join, which nobody expects an answer to.
_WRITTEN = (
    hikari.MessageType.DEFAULT,
    hikari.MessageType.REPLY,
    hikari.MessageType.CHAT_INPUT,
    hikari.MessageType.CONTEXT_MENU_COMMAND,
)
# Code comes first, so that markup inside it is passed over.
_MARKUP = re.compile(
    r"(?P<code>```.+?```|`[^`]+`)|<@!?(?P<user>\d{1,20})>|<@&(?P<role>\d{1,20})>|<#(?P<channel>\d{1,20})>|"
    r"<a?(?P<emoji>:\w+:)\d+>|<t:(?P<time>\d{1,10})(?::\w)?>|<(?P<command>/[-\w ]+):\d+>",
    re.DOTALL,
)
_LEADING = re.compile(r"\s*<@([!&]?)(\d{1,20})>[\s,:]*")
_NAMED = re.compile(r"<(?:#|@!?)(\d+)>")


class Reader:
    def __init__(self, name: str, directory: Directory, files: Files, token: str) -> None:
        self._name, self._me, self._directory, self._files = name, directory.me, directory, files
        self._token = token

    def said(self, message: hikari.Message, guild: int | None) -> Message | Command | None:
        author, channel, reference = message.author, message.channel_id, message.message_reference
        if author.id == self._me or author.is_system or message.type not in _WRITTEN:
            return None
        replied = message.referenced_message if message.type == hikari.MessageType.REPLY else None
        addressed = (
            guild is None
            or self._me in (message.user_mentions or ())
            or bool(replied and replied.author and replied.author.id == self._me)
            or any(self._directory.is_own_role(guild, role) for role in message.role_mention_ids or ())
            or self._after_mention(message.content or "", guild) != (message.content or "")
        )
        from_bot = author.is_bot or message.webhook_id is not None
        source = message.message_snapshots[0] if message.message_snapshots else message
        text = self._readable(source.content, source.user_mentions or {}, guild)
        attachments = self._attachments(message, source, cards=from_bot or source is not message)
        if not (text or attachments):
            if not addressed:
                return None  # Without the Message Content intent, all chatter is like this.
            attachments = [Attachment("a message that cannot be shown")]
        quote = None
        if replied:
            theirs = self._attachments(replied, replied, cards=bool(replied.author and replied.author.is_bot))
            quote = self._readable(replied.content or None, replied.user_mentions or {}, guild)
            quote = quote or " ".join(f"[{each.description}]" for each in theirs) or None
            if addressed:
                attachments += borrowed(theirs)
        name, parent = (message.member and message.member.nickname) or _name(author), self._directory.parent(channel)
        is_reply = reference and reference.id and message.type == hikari.MessageType.REPLY
        said = Message(
            chat=ids.written(channel),
            id=str(message.id),
            sender=str(author.id),
            text=text,
            name=name,
            addressed=addressed,
            kind="group" if guild else "dm",
            title=self._directory.title(channel) if guild else name,
            at=message.timestamp.timestamp(),
            edited_at=message.edited_timestamp.timestamp() if message.edited_timestamp else None,
            reply_to=str(reference.id) if reference and is_reply else None,
            quote=quote,
            forwarded_from=None if source is message else "someone",  # Discord does not say who.
            from_bot=from_bot,
            attachments=tuple(attachments),
            parent=ids.written(parent) if parent else None,
            username=author.username,
        )
        # In a command, `#general` or `@ana` stands for the chat's id.
        words = _NAMED.sub(rf"{ids.PREFIX}\1", self._after_mention(message.content or "", guild))
        return command(within_limits(said), blanked(words, self._token))

    def reacted(self, channel: int, reaction: wire.Reaction, *, removed: bool) -> Reacted | None:
        if reaction.user_id == self._me or not (emoji := reaction.emoji.name):
            return None
        member = reaction.member
        name = member.nick or member.user.global_name or member.user.username if member and member.user else ""
        emoji = f":{emoji}:" if reaction.emoji.id else emoji
        return Reacted(ids.written(channel), str(reaction.message_id), str(reaction.user_id), emoji, name, removed)

    def _after_mention(self, content: str, guild: int | None) -> str:
        if not (found := _LEADING.match(content)):
            return content
        mine = self._directory.is_own_role(guild, int(found[2])) if found[1] == "&" else int(found[2]) == self._me
        return content[found.end() :] if mine else content

    def _readable(self, content: str | None, people: Mapping[hikari.Snowflake, hikari.User], guild: int | None) -> str:
        """As Discord would show it, so that a mind reads names and not numbers."""

        def shown(found: re.Match[str]) -> str:
            kind = found.lastgroup or ""
            value = found[kind]
            if kind == "user":
                person = people.get(hikari.Snowflake(value))
                return self._name if int(value) == self._me else f"@{_name(person) if person else value}"
            if kind == "role":
                role = self._directory.role(guild, int(value))
                return (
                    self._name if self._directory.is_own_role(guild, int(value)) else f"@{role.name if role else value}"
                )
            if kind == "channel":
                # Anyone can type an id, so only a name that the whole server could read is given.
                return f"#{self._directory.open_name(guild, int(value)) or value}"
            if kind == "time":
                return f"{datetime.fromtimestamp(int(value), UTC):%Y-%m-%d %H:%M} UTC"
            return value

        content = blanked(content or "", self._token)
        return _MARKUP.sub(shown, content) if "<" in content else content

    def _attachments(
        self, holder: hikari.PartialMessage, source: hikari.PartialMessage | MessageSnapshot, *, cards: bool
    ) -> list[Attachment]:
        """Under a person's message, a card is only a link's preview, which Discord adds later."""
        voice = bool((source.flags or 0) & hikari.MessageFlag.IS_VOICE_MESSAGE)
        files = [
            attachment(
                file.filename,
                file.media_type,
                file.size,
                self._files.ref(holder.channel_id, holder.id, file),
                duration_s=file.duration,
                voice=voice or file.waveform is not None,
            )
            for file in source.attachments or ()
        ]
        others = [f"sticker, {sticker.name}" for sticker in source.stickers or ()]
        if source is holder and holder.poll:
            answers = "; ".join(answer.poll_media.text or "" for answer in holder.poll.answers)
            others.append(f"poll, {holder.poll.question.text} ({answers})")
        if cards:
            words = [*map(_card, source.embeds or ()), "\n".join(_displayed(source.components or ()))]
            others += [f"card: {each}" for each in words if each]
        return files + [Attachment(cut(words, DESCRIPTION_CHARACTERS)) for words in others]


def _name(user: hikari.User) -> str:
    return user.global_name or user.username


def _card(embed: hikari.Embed) -> str:
    fields = [f"{field.name}: {field.value}" for field in embed.fields]
    author = embed.author.name if embed.author else None
    return "\n".join(filter(None, [author, embed.title, embed.description, *fields]))


def _displayed(components: Sequence[hikari.PartialComponent]) -> Iterator[str]:
    for component in components:
        if isinstance(component, hikari.TextDisplayComponent):
            yield component.content
        elif isinstance(component, hikari.ContainerComponent | hikari.SectionComponent):
            yield from _displayed(component.components)
