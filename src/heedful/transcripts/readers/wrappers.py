"""Telling a person's words from what an agent, an editor or a hook wrapped around them.

New wrappers keep coming, so they are known by their form: an element on the edge of a prompt, whose name is several
words. The name then says what to do with it. One that says nothing loses only its tags, since it may be the person's.
"""

import re

_INJECTED = (
    "heedful|system-reminder|system_instruction|hook_context|session_context|ide_opened_file|ide_selection"
    "|ide_diagnostics|user-prompt-submit-hook|local-command-caveat"
)
_OPENING = r"<([a-z]+(?:[_-][a-z]+)+|heartbeat|automation|environment)(?: [^<>\n]{0,500})?>"
_PASTE = r"</?pasted[_-]\w+(?: [^<>\n]{0,200})?>\n?"
_REQUEST = r"(?mi)^#{1,3} (?:my|user(?:'s)?) (?:request|query|message|prompt)(?: for [\w ]{1,30})?:?[ \t]*$"
_MOST_WRAPPERS = 20

# What the words of an element's name say of its contents.
_EVENT = frozenset({"notification", "event", "heartbeat", "tick", "scheduled", "automation", "cron", "wakeup"})
_CONTEXT = frozenset(
    """system context reminder instruction instructions environment ide editor hook metadata workspace session
    attached opened open selection diagnostics info""".split()  # noqa: SIM905
)


def typed(text: str) -> str:
    """A prompt without the elements that are injected anywhere in it.

    A message's id is made from this text, so teach `own_words` a new wrapper, and never this.
    """
    if "</" in text:
        kept, at = [], 0
        unclosed = set()
        for tag in re.finditer(f"<({_INJECTED})>", text):
            if tag.start() >= at and tag[1] not in unclosed:
                if (end := text.find(f"</{tag[1]}>", tag.end())) < 0:
                    unclosed.add(tag[1])
                else:
                    kept.append(text[at : tag.start()])
                    at = end + len(tag[1]) + 3
        text = "".join(kept) + text[at:]
    return text.strip()


def own_words(text: str) -> str:
    """What the person typed or pasted. It is nothing if a program wrote all of it."""
    if text.startswith("#") and (heading := re.search(_REQUEST, text)) and heading.start():
        text = text[heading.end() :].strip() or text
    if "</" not in text:
        return text
    text, enclosed = re.sub(_PASTE, "", text).strip(), []
    for _ in range(_MOST_WRAPPERS):
        if not (found := _at_start(text) or _at_end(text)):
            break
        name, contents, text = found
        words = re.split("[_-]", name)
        if _EVENT.isdisjoint(words) and _CONTEXT.isdisjoint(words):
            enclosed.append(contents)
    return "\n\n".join(filter(None, [text, *enclosed]))


def _at_start(text: str) -> tuple[str, str, str] | None:
    """The name and contents of the element that the text starts with, and the rest of the text."""
    if tag := re.match(_OPENING, text):
        contents, closed, rest = text[tag.end() :].partition(f"</{tag[1]}")
        rest = rest.partition(">")[2]
        # "<my-button>Save</my-button> is too small" is a sentence about an element.
        if closed and not rest.startswith(" "):
            return tag[1], contents.strip(), rest.strip()
    return None


def _at_end(text: str) -> tuple[str, str, str] | None:
    if tag := re.fullmatch(r"</([a-z_-]+)(?: [^<>\n]*)?>", text[max(text.rfind("</"), 0) :]):
        before, opened, rest = text.rpartition(f"\n<{tag[1]}")
        # A colon announces something that the person pasted.
        if opened and not before.rstrip().endswith((":", "：")) and (found := _at_start(f"<{tag[1]}{rest}")):
            return found[0], found[1], before.strip()
    return None
