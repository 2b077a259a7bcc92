"""Owner commands. They are carried out at the door, so none waits for a model, and no mind sees them.

In an owner's DM a command may name any chat. In a group, where others read along, it reaches that circle only.
"""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import TypeVar

from heedful.bot.owner import knocks, report
from heedful.chat import ids
from heedful.chat.messages import Message, Reply, clean
from heedful.errors import HeedfulError
from heedful.focus.admission import spelled
from heedful.focus.chats import Chat
from heedful.focus.conduct import FAIR_REPLIES
from heedful.focus.intake import is_senders_dm
from heedful.focus.jobs import Job
from heedful.focus.lines import shortened
from heedful.focus.notes import Note
from heedful.focus.schedules import Schedule
from heedful.inbox.controls import Controls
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
    "stop": "[CHAT or all] end the turn and the jobs there, and withdraw unsent replies",
    "retry": "[CHAT or all] bring back what was set aside or held",
    "say": "CHAT TEXT post those very words there, from your DM",
    "notes": "[CHAT] list what I have noted",
    "forget_note": "NUMBER delete a note",
    "schedules": "[CHAT] list what is scheduled",
    "unschedule": "NUMBER end a schedule",
    "pause": "answer only owners, and queue the rest",
    "resume": "undo /pause",
    "help": "this list",
}
LATE = "I did not carry this out, since it reached me after your next command. Send it again if you still want it."
LISTED = 40
_DURATION = re.compile(r"(\d+(?:\.\d+)?) ?(|m|mins?|minutes?|h|hours?|d|days?)", re.IGNORECASE)
_MINUTES = {"": 1, "m": 1, "h": 60, "d": 1440}

Kept = TypeVar("Kept", Note, Schedule, Job)
Numbered = TypeVar("Numbered", Note, Schedule)


def _chosen(kept: list[Numbered], words: str) -> list[Numbered]:
    """The items that `words` picks, by their numbers or by a name that only one of them has."""
    named = [each for each in kept if each.name.casefold() == words.casefold()]
    numbered = [each for each in kept if str(each.id) in words.replace(",", " ").split()]
    return numbered or (named if len(named) == 1 else [])


class Commands:
    def __init__(self, do: Controls, rules: knocks.Rules, message: Message) -> None:
        here = do.note(message)
        self._do, self._rules, self._here = do, rules, message.chat
        self._private, self._circle = is_senders_dm(here, message), here.circle
        self._group = here.parent

    def obey(self, command: Command) -> None:
        """Carry out a command.

        One that is delivered again is carried out again, so that a repeated series ends as it did before, but it is
        answered only once.
        """
        answered = self._do.has_answered(self._here, command.message)
        words = clean(command.argument)
        try:
            if command.late:
                answer = LATE
            elif command.name != "say":
                answer = getattr(self, command.name)(" ".join(words.replace("−", "-").split()))
            elif not answered:  # Obeying this one again would post it twice.
                answer = self.say(words)
        except HeedfulError as error:
            answer = str(error)
        if not answered:
            # What /say posts is kept only in the chat that it went to, so that forgetting that chat erases it.
            typed = " ".join([*words.split()[:1], "…"]) if command.name == "say" else shortened(words, 200)
            reply = Reply(self._here, answer, command.message.id, "plain")
            self._do.send(reply, command=f"/{command.name} {typed}".strip())

    def help(self, _: str) -> str:
        lines = [f"/{name} {what}" for name, what in COMMANDS.items()]
        return "\n".join([*lines, "CHAT is an id or an alias; leave it out for the chat that you are in."])

    def status(self, _: str) -> str:
        found = self._do.status(self._reach)
        found = replace(found, schedules=self._readable(found.schedules), jobs=self._readable(found.jobs))
        privacy = self._rules.privacy.anywhere if self._private else self._rules.privacy.advice(self._group)
        return "\n".join([*report.lines(found, self._do.policy), privacy]).rstrip()

    def focus(self, words: str) -> str:
        self._do.summon(chat := self._chat(words))
        return f"The focus is on {chat.label}, with {chat.queue.pending} pending."

    def mute(self, words: str) -> str:
        # An owner's DM cannot be muted, so there a chat must be named.
        only_a_time = re.fullmatch(r"[\d.]{1,4} ?[a-z]{0,7}", words.lower()) and not self._is_chat(words.split()[0])
        if self._private and (only_a_time or not words):
            raise HeedfulError(f"Name the chat: /mute CHAT {words if _DURATION.fullmatch(words) else '30m'}")
        target, _, length = (
            ("", "", words) if not self._private and _DURATION.fullmatch(words) else words.partition(" ")
        )
        if not (duration := _DURATION.fullmatch(length.strip() or "1h")):
            raise HeedfulError("Give the time as 30m, 2h or 1d.")
        minutes = float(duration[1]) * _MINUTES[duration[2][:1].lower()]
        self._do.mute(chat := self._chat(target), minutes)
        muted = f"{chat.label} is muted for {span(minutes * 60)}. Addressed messages wait; owners get through."
        return muted + self._unsent(chat.circle)

    def unmute(self, words: str) -> str:
        chat = self._chat(words)
        if chat.queue.muted_until is None:
            return f"{chat.label} is not muted."
        return f"{chat.label} is unmuted. {self._do.unmute([chat])}"

    def allow(self, words: str) -> str:
        target, _, circle = words.partition(" ")
        if not (self._private or ids.address(target).platform):
            # Here CHAT may be left out. A wrong guess would share this chat with a circle, so doubt is an error.
            if self._circle_named(words) or not (circle or self._is_chat(target)):
                target, circle = "", words
            elif not self._is_chat(target):
                raise HeedfulError(
                    f"No chat here has the alias {target[:80]}. To put this chat in a new circle of that name, "
                    f"send /allow {self._here} {words[:80]}"
                )
        circle = circle.strip()
        return knocks.allow(self._do, self._rules, self._any_chat(target), circle or None)

    def deny(self, words: str) -> str:
        return knocks.deny(self._do, self._any_chat(words))

    def reset(self, words: str) -> str:
        circle = (self._private and self._circle_named(words)) or self._chat(words).circle
        assert circle
        self._do.reset(circle)
        return "That mind starts afresh. Pending messages, open asks and notes are kept." + self._unsent(circle)

    def stop(self, words: str) -> str:
        withdrawn, jobs = self._do.stop(self._chats(words))
        return f"Stopped. Unsent replies withdrawn: {withdrawn:,}." + (f" Jobs ended: {jobs}." if jobs else "")

    def retry(self, words: str) -> str:
        messages, replies = self._do.retry(self._chats(words or ("all" if self._private else "")))
        if not (messages or replies):
            return "Nothing is set aside there."
        return f"Messages pending again: {messages:,}." + (f" Replies to send: {replies:,}." if replies else "")

    def say(self, words: str) -> str:
        if not self._private:
            raise HeedfulError("Send /say in your DM with me.")
        if not (found := re.fullmatch(r"\s*(\S+)(?:\s*\n|\s+)(.*\S)\s*", words, re.DOTALL)):
            raise HeedfulError("Name the chat, and then the words: /say CHAT TEXT. /status lists ids.")
        self._do.post(chat := self._chat(found[1].replace("−", "-")), found[2])
        closed = " I may not write there now, so it waits." if chat.queue.jam == "closed" else ""
        return f"Posting it to {chat.label}.{closed}"

    def notes(self, words: str) -> str:
        kept = self._kept(self._do.notes, words)
        listed = [
            f"{note.id}. {note.name}: {note.text} ({'owner ' * note.by_owner}{note.said_by or 'me'}, in {note.chat})"
            for note in kept[-LISTED:]
        ]
        if len(kept) > LISTED:
            listed.append(f"These are the latest of {len(kept):,}. Name a chat, or run `heedful export`.")
        return "\n".join([*listed, "/forget_note NUMBER deletes one."]) if kept else "There are no notes."

    def forget_note(self, words: str) -> str:
        if not (found := _chosen(self._kept(self._do.notes), words)):
            raise HeedfulError("Give the number of a note. /notes lists them.")
        self._do.remove_notes([note.id for note in found])
        return f"Deleted: {', '.join(note.name for note in found)}."

    def schedules(self, words: str) -> str:
        kept = self._kept(self._do.schedules, words)
        listed = [f"{report.schedule(each)}\n  {shortened(' '.join(each.text.split()), 80)}" for each in kept[:LISTED]]
        if len(kept) > LISTED:
            listed.append(f"These are the next of {len(kept):,}. Name a chat, or run `heedful export`.")
        return "\n".join([*listed, "/unschedule NUMBER ends one."]) if kept else "Nothing is scheduled."

    def unschedule(self, words: str) -> str:
        if not (found := _chosen(self._kept(self._do.schedules), words)):
            raise HeedfulError("Give the number of a schedule. /schedules lists them.")
        self._do.remove_schedules(found)
        return f"Ended: {', '.join(each.name for each in found)}."

    def _kept(self, of_circle: Callable[[str | None], list[Numbered]], words: str = "") -> list[Numbered]:
        """The notes or schedules of the chat that `words` names, or else all that this command may list.

        In an owner's DM, that is all but another owner's, and in a group, its circle's.
        """
        if not words:
            return self._readable(of_circle(self._reach))
        chat = self._chat(words)
        with_topics = self._do.with_topics(chat.id)
        return [each for each in of_circle(chat.circle) if each.chat in with_topics]

    @property
    def _reach(self) -> str | None:
        """The circle that a command may look at or, with None, all."""
        return None if self._private else self._chat("").circle

    def _readable(self, kept: list[Kept]) -> list[Kept]:
        """The same items, without those from another owner's DM."""
        chats = (self._do.chat(chat) for chat in {each.chat for each in kept})
        closed = {chat.id for chat in chats if chat and chat.owner_dm and chat.circle != self._circle}
        return [each for each in kept if each.chat not in closed]

    def pause(self, _: str) -> str:
        self._do.pause(True)
        unsent = self._unsent(None if self._private else self._circle) if self._circle else ""
        return f"Paused. I answer only owners, and queue the rest, until /resume.{unsent}"

    def resume(self, _: str) -> str:
        self._do.pause(False)
        return "Resumed."

    def _chats(self, words: str) -> list[str]:
        """One chat with its topics, or all that have anything running, unsent or set aside."""
        if words.lower() != "all" or self._is_chat(words):
            return self._do.with_topics(self._chat(words).id)
        return list({*self._do.troubled(self._reach), *self._do.at_work(self._reach)})

    def _unsent(self, circle: str | None) -> str:
        unsent = sum(each.unsent for each in self._do.troubled(circle).values())
        return f" Replies still to go out: {unsent:,}. /stop withdraws them." if unsent > FAIR_REPLIES else ""

    def _circle_named(self, words: str) -> str | None:
        return spelled(words, self._do.named_circles())

    def _is_chat(self, words: str) -> bool:
        with suppress(HeedfulError):
            return bool(words and self._chat(words))
        return False

    def _chat(self, words: str) -> Chat:
        """An admitted chat."""
        if self._circle is None:
            raise HeedfulError("This chat is not admitted. /allow admits it.")
        chat = self._do.chat(words) if words and self._private else None
        if chat and chat.circle and (chat.id == self._here or not chat.owner_dm):
            return self._do.admitted(chat.id)
        try:
            return self._do.resolve(self._circle, words or self._here, sight=self._private)
        except HeedfulError:
            raise HeedfulError(f"No admitted chat here has the id or alias {words[:80]}. /status lists ids.") from None

    def _any_chat(self, words: str) -> str:
        if self._private and not words:
            raise HeedfulError("Name the chat by its id. /status lists ids.")
        if not words or words == self._here:
            return words or self._group
        is_id = self._private and (ids.address(words).platform or self._do.chat(words))
        return words if is_id else self._chat(words).id
