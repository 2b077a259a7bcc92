"""A mind with no model behind it, for the replay and the demo.

It reads the prompts and calls the tools that a real model would, and knows nothing else. It replies to whatever is
addressed to it, says nothing to chatter, and turns to the first chat of any queue that it is told of.
"""

import asyncio
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from heedful.minds import Brief
from heedful.minds.prose import Call

QUOTED_CHARACTERS = 60
QUOTES = 3


class StandIn:
    def __init__(self, call_s: float = 3) -> None:
        """`call_s` is how long it takes over each model call."""
        self.call_s = call_s

    async def run(self, brief: Brief) -> None:
        heard = (await brief.opening()).text
        while True:
            calls = answer(heard)
            try:
                await asyncio.sleep(self.call_s)
            finally:  # A call that is cut short is paid for too.
                brief.spent(0)
            if not calls:
                if (objection := await brief.at_stop("")) is None:
                    return
                heard = objection.text
                continue
            results = [(await brief.call(*call)).prompt for call in calls]
            step = await brief.after_tools(len(calls))
            if step.done:
                return
            heard = "\n".join(prompt.text for prompt in [*results, step.news] if prompt)

    async def forget(self, circle: str) -> None:
        pass

    async def close(self) -> None:
        pass


def read(prompt: str) -> Element:
    return ElementTree.fromstring(f"<prompt>{prompt}</prompt>")


def answer(heard: str) -> list[Call]:
    """The tool calls of one model answer: a reply to each person who asked, then a switch if others wait."""
    prompt = read(heard)
    asked: dict[str, list[Element]] = {}
    for chat in prompt.iterfind("chat"):
        if asks := [*chat.iterfind("open_asks/ask/message"), *chat.iterfind("message[@addressed]")]:
            asked.setdefault(chat.attrib["id"], []).extend(asks)
    calls = [call for chat, asks in asked.items() for call in _replies(chat, asks)]
    for entry in [*prompt.iterfind("queue/entry"), *prompt.iterfind("stop_rejected/entry")][:1]:
        calls.append(("switch_focus", {"chat_id": entry.attrib["chat_id"]}))
    # A reminder means an ask that this mind can no longer see, so it has nothing to quote.
    return calls or [("pass_over", {"chat_id": entry.attrib["chat_id"]}) for entry in prompt.iterfind("reminder/entry")]


def _replies(chat: str, asks: list[Element]) -> list[Call]:
    by_person: dict[str, list[Element]] = {}
    for ask in asks:
        by_person.setdefault(ask.get("user", ""), []).append(ask)
    naming = len(by_person) > 1
    return [
        ("send_message", {"chat_id": chat, "text": reply(own), **({"reply_to": own[-1].get("id")} if naming else {})})
        for own in by_person.values()
    ]


def reply(asks: list[Element]) -> str:
    quotes = ", ".join(_quote(ask) for ask in asks[:QUOTES])
    more = f" and {len(asks) - QUOTES} more" if len(asks) > QUOTES else ""
    return f"I am a stand-in, not a model. A real one would now answer {quotes}{more}."


def _quote(message: Element) -> str:
    """Quote a message as a code span, so that people's words are not read as Markdown."""
    own_words = "".join([message.text or "", *(child.tail or "" for child in message)])
    words = " ".join(own_words.replace("`", "'").split())
    if len(words) > QUOTED_CHARACTERS:
        words = words[: QUOTED_CHARACTERS - 1].rstrip() + "…"
    return f"`{words}`" if words else "a message with no text"
