"""Asking the owner about a knock, and carrying out the answer."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from hashlib import sha256

from heedful.errors import HeedfulError
from heedful.focus.listing import PRIVATE, Listing
from heedful.focus.messages import Button, Reply, group_of
from heedful.inbox import admission, chats, knocks, outbox
from heedful.inbox.chats import Chat
from heedful.inbox.database import Tx
from heedful.transports import Transport

QUESTIONS_AN_HOUR = 5
CIRCLE_BUTTONS = 6
NAME_CHARACTERS = 64
SHARING = "One mind reads all of a circle's chats, so anything said in one of them can be repeated in the others."
PRIVACY_MODE = (
    "Privacy mode is on, so in groups the bot sees no chatter, only commands and replies. To change that, send "
    "/setprivacy to @BotFather and add the bot to the group again, or make it an admin."
)


@dataclass(frozen=True, slots=True)
class Rules:
    listed: Mapping[str, Listing]
    open_dms: bool
    transports: Sequence[Transport]

    @property
    def hears_chatter(self) -> bool:
        return all(transport.hears_chatter for transport in self.transports)


def answer_knocks(tx: Tx, rules: Rules) -> None:
    """Let guests in, and ask about the rest. Past the hourly limit a knock waits, and `/status` lists it."""
    untold = {group_of(chat.id): chat for chat in knocks.untold(tx)}
    room = QUESTIONS_AN_HOUR - knocks.asked_since(tx, tx.now - 3600) if untold and tx.owners else 0
    for group, chat in untold.items():
        if rules.open_dms and chat.kind == "dm":
            admission.admit(tx, chat.id, None, "dm", "open")
        elif room > 0:
            room -= 1
            _ask(tx, group, chat, last=room == 0)
            knocks.told(tx, group)


def _ask(tx: Tx, group: str, chat: Chat, *, last: bool) -> None:
    circles = dict(list(knocks.named_circles(tx).items())[:CIRCLE_BUTTONS])
    lines = [
        f"{chat.label} wrote to me." if chat.kind == "dm" else f"I was added to the group {chat.label}.",
        "Admitted privately, it shares nothing with any other chat.",
        f"Or add it to a circle, also with /allow {group} NAME. {SHARING}",
        "I will ask about no more for an hour; /status lists all who knock." if last else "",
    ]
    buttons = (
        Button("Admit privately", f"admit {group}"),
        *(Button(f"Add to {name} (shares with {n})", f"admit {group} {_short(name)}") for name, n in circles.items()),
        Button("Ignore", f"deny {group}"),
    )
    for owner in sorted(tx.owners):
        outbox.put(tx, Reply(owner, "\n\n".join(filter(None, lines)), form="plain", buttons=buttons))


def _short(circle: str) -> str:
    """A button carries 64 bytes at most."""
    return sha256(circle.encode()).hexdigest()[:12]


def press(tx: Tx, rules: Rules, here: str, data: str) -> None:
    try:
        match data.split():
            case ["admit", chat]:
                answer = allow(tx, rules, chat, None)
            case ["admit", chat, short] if names := [n for n in knocks.named_circles(tx) if _short(n) == short]:
                answer = allow(tx, rules, chat, names[0])
            case ["deny", chat]:
                answer = deny(tx, chat)
            case _:
                answer = "That button no longer applies. Use /allow or /deny."
    except HeedfulError as error:
        answer = str(error)
    outbox.say(tx, here, answer)


def allow(tx: Tx, rules: Rules, chat_id: str, circle: str | None) -> str:
    if circle and len(circle) > NAME_CHARACTERS:
        raise HeedfulError(f"A circle's name has {NAME_CHARACTERS} characters at most.")
    before = chats.get(tx, group_of(chat_id))
    chat_id = before.id if before else group_of(chat_id)
    kind = before.kind if before and before.title else "group" if chat_id.startswith("-") else "dm"
    listing = _listing(tx, rules, chat_id, before)
    if listing and circle != listing.circle and not (circle is None and before and before.denied):
        # The next start would move it back, and sharing would resume unannounced.
        raise HeedfulError("The settings file decides this chat's circle. Change it there, or shut it out with /deny.")
    circle = admission.admit(tx, chat_id, listing.circle if listing else circle, kind)
    if listing:
        admission.admit(tx, chat_id, listing.circle, kind, "settings")
    assert circle
    label = before.label if before else chat_id
    words = [f"{label} is admitted privately." if circle.startswith(PRIVATE) else f"{label} is in {circle}. {SHARING}"]
    if before and before.circle and before.circle != circle:
        words.append("The mind that it left has been reset, and shares nothing with it from now on.")
    if kind == "group" and not rules.hears_chatter:
        words.append(PRIVACY_MODE)
    return " ".join(words)


def _listing(tx: Tx, rules: Rules, chat_id: str, chat: Chat | None) -> Listing | None:
    if chat_id in rules.listed or not (chat and chat.admitted_by == "settings"):
        return rules.listed.get(chat_id)
    if chat_id in tx.owners:
        return Listing("dm")
    # The settings may know it by the id that it had before it moved.
    moved = (old for old in rules.listed if old.startswith("-") and (now := chats.get(tx, old)) and now.id == chat_id)
    return next((rules.listed[old] for old in moved), None)


def deny(tx: Tx, chat_id: str) -> str:
    if group_of(chat_id) in tx.owners:
        raise HeedfulError("An owner always gets through. Remove them from the settings instead.")
    chat = chats.get(tx, group_of(chat_id))
    admission.deny(tx, chat_id)
    return f"{chat.label if chat else chat_id} is ignored, and nothing more from it is kept. /allow undoes that."
