"""Owner commands. They are carried out at the door, so none waits for a model, and no mind sees them.

In an owner's DM a command may name any chat. In a group, where others read along, it reaches that circle only.
"""

import re

import sqlalchemy as sa

from heedful.bot.owner import admitting, report
from heedful.errors import HeedfulError
from heedful.focus.messages import Message, Reply, group_of
from heedful.inbox import acts, admission, chats, circles, knocks, mutes, outbox, schema, status
from heedful.inbox.chats import Chat
from heedful.inbox.database import Tx
from heedful.inbox.entries import clean
from heedful.threads.text import span
from heedful.transports import Command

COMMANDS = {
    "status": "what I attend to, and what waits",
    "focus": "[CHAT] turn to a chat now",
    "mute": "[CHAT] [30m, 2h or 1d] stop reading a chat, by default for an hour",
    "unmute": "[CHAT] end a mute",
    "allow": "[CHAT] [CIRCLE] admit a chat, privately if you name no circle",
    "deny": "[CHAT] shut a chat out",
    "reset": "[CHAT or CIRCLE] start a circle's mind afresh",
    "pause": "answer only owners, and queue the rest",
    "resume": "undo /pause",
    "help": "this list",
}
_CHAT_ID = re.compile(r"-?\d{1,19}(:\d{1,19})?", re.ASCII)
_DURATION = re.compile(r"(\d+(?:\.\d+)?) ?(|m|mins?|minutes?|h|hours?|d|days?)", re.IGNORECASE)
_MINUTES = {"": 1, "m": 1, "h": 60, "d": 1440}


class Commands:
    def __init__(self, tx: Tx, rules: admitting.Rules, message: Message) -> None:
        self._tx, self._rules, self._here = tx, rules, message.chat
        self._private = group_of(message.chat) == message.sender
        here = chats.get(tx, message.chat, lock=False)
        if here is None or not here.title:
            here = chats.get(tx, message.chat) or chats.create(tx, message.chat, message.kind)
            here.title = clean(message.title)
            chats.save(tx, here)
        self._circle = here.circle

    def obey(self, command: Command) -> None:
        """One that is delivered again is obeyed again, so that those around it end as they did, but answered once."""
        try:
            answer = getattr(self, command.name)(clean(command.argument).replace("−", "-").strip())
        except HeedfulError as error:
            answer = str(error)
        if not self._answered(command.message):
            outbox.put(self._tx, Reply(self._here, answer, command.message.id, "plain"))

    def help(self, _: str) -> str:
        lines = [f"/{name} {what}" for name, what in COMMANDS.items()]
        return "\n".join([*lines, "CHAT is an id or an alias; leave it out for the chat that you are in."])

    def status(self, _: str) -> str:
        found = status.read(self._tx, None if self._private else self._chat("").circle)
        privacy = [] if self._rules.hears_chatter else [admitting.PRIVACY_MODE]
        return "\n".join([*report.lines(found, self._tx.policy), *privacy])

    def focus(self, words: str) -> str:
        acts.refocus(self._tx, chat := self._chat(words))
        return f"The focus is on {chat.label}, with {chat.queue.pending} pending."

    def mute(self, words: str) -> str:
        # An owner's DM cannot be muted, so there a lone number is a chat's id.
        if self._private and not words:
            raise HeedfulError("Name the chat: /mute CHAT 30m")
        target, _, length = (
            ("", "", words) if not self._private and _DURATION.fullmatch(words) else words.partition(" ")
        )
        if not (duration := _DURATION.fullmatch(length.strip() or "1h")):
            raise HeedfulError("Give the time as 30m, 2h or 1d.")
        minutes = float(duration[1]) * _MINUTES[duration[2][:1].lower()]
        mutes.mute(self._tx, chat := self._chat(target), mutes.until(self._tx, minutes, mutes.OWNER_MINUTES))
        return f"{chat.label} is muted for {span(minutes * 60)}. Addressed messages wait; owners get through."

    def unmute(self, words: str) -> str:
        chat = self._chat(words)
        if chat.queue.muted_until is None:
            return f"{chat.label} is not muted."
        return f"{chat.label} is unmuted. {mutes.unmute(self._tx, [chat])}"

    def allow(self, words: str) -> str:
        target, _, circle = words.partition(" ")
        if not (self._private or _CHAT_ID.fullmatch(target)):
            target, circle = "", words
        circle = self._circle_named(circle.strip()) or circle.strip()
        return admitting.allow(self._tx, self._rules, self._any_chat(target), circle or None)

    def deny(self, words: str) -> str:
        return admitting.deny(self._tx, self._any_chat(words))

    def reset(self, words: str) -> str:
        circle = (self._private and self._circle_named(words)) or self._chat(words).circle
        assert circle
        admission.reset(self._tx, circle)
        return "That mind starts afresh. Pending messages and open asks are kept."

    def pause(self, _: str) -> str:
        acts.set_paused(self._tx, True)
        return "Paused. I answer only owners, and queue the rest, until /resume."

    def resume(self, _: str) -> str:
        acts.set_paused(self._tx, False)
        return "Resumed."

    def _answered(self, message: Message) -> bool:
        """An id can be 0, and ids can start again, so an answer must also be younger than the message."""
        o = schema.outbox.c
        answers = sa.select(o.id).where(o.chat == self._here, o.turn.is_(None), o.reply_to == message.id)
        return message.id != "0" and bool(self._tx.run(answers.where(o.queued_at >= (message.at or 0))).first())

    def _circle_named(self, words: str) -> str | None:
        """In any case, since phones capitalise."""
        known = knocks.named_circles(self._tx)
        return words if words in known else next((name for name in known if name.casefold() == words.casefold()), None)

    def _chat(self, words: str) -> Chat:
        """An admitted chat."""
        if self._circle is None:
            raise HeedfulError("This chat is not admitted. /allow admits it.")
        chat = chats.get(self._tx, words) if words and self._private else None
        if chat and chat.circle and (chat.id == self._here or not chat.owner_dm):
            return chat
        try:
            return circles.resolve(self._tx, self._circle, words or self._here, sight=self._private)
        except HeedfulError:
            raise HeedfulError(f"No admitted chat here has the id or alias {words[:80]}. /status lists ids.") from None

    def _any_chat(self, words: str) -> str:
        if self._private and not words:
            raise HeedfulError("Name the chat by its id. /status lists ids.")
        if not words or words == self._here:
            return self._here
        return words if self._private and _CHAT_ID.fullmatch(words) else self._chat(words).id
