"""pi: entries that form a tree, in which each message of the model says why it stopped."""

import re

from heedful.agents.logs.branches import Branches
from heedful.agents.logs.log import Log
from heedful.agents.logs.rows import Row, string, table, tables, text_of

_SPEAKERS = ("user", "assistant", "toolResult")
_BOOKKEEPING = (
    *("branch_summary", "compaction", "context_edit", "custom", "custom_message", "label", "message", "model_change"),
    *("session", "session_info", "thinking_level_change", "usage"),
)
_SKILL = re.compile(r'<skill name="([^"\n]+)" location=.*?\n</skill>\s*', re.S)
_FILE = re.compile(r'<file name="[^"\n]+">.*?</file>\s*', re.S)


def read(log: Log) -> None:
    branches = Branches(log)
    prompted = False  # Whether an extension has prompted the model since the person last spoke.
    for log.line, row in log.rows(header=True):
        kind, message = row.get("type"), table(row.get("message"))
        role = message.get("role") if kind == "message" else None
        log.stamp = row.get("timestamp")
        place = {"uuid": row.get("id"), "parentUuid": row.get("parentId")}
        if role in _SPEAKERS:
            branches.follow(place)
            if role == "user":
                _prompt(log, branches, place, message)
            elif role == "assistant":
                if prompted and (log.at_rest or not log.records):
                    log.notice()
                _assistant(log, message)
            elif (call_id := string(message.get("toolCallId"))) in log.awaited:
                log.result(call_id, text_of(message.get("content")), bool(message.get("isError")))
            branches.last, prompted = place, False
        elif kind in _BOOKKEEPING:
            log.known += 1
            branches.anchor(place)
            prompted |= kind == "custom_message" and row.get("customType") != "heedful"
            _bookkeeping(log, row)
        else:
            log.strange += 1


def _prompt(log: Log, branches: Branches, place: Row, message: Row) -> None:
    text, via = text_of(message.get("content")) or "[Image]" * bool(message.get("content")), ""
    # A skill's text, and each file that was named on the command line, is put in front of the person's words.
    if skill := _SKILL.match(text):
        text, via = f"/skill:{skill[1]} {text[skill.end() :]}", "slash"
    start = 0
    while (attached := _FILE.match(text, start)) and attached.end() < len(text):
        start = attached.end()
    log.flush()
    branches.rewind(place, text)
    log.message(text[start:], via=via or "queued" * (log.last in ("tool", "edit", "progress")))


def _assistant(log: Log, message: Row) -> None:
    log.provider = string(message.get("provider")) or log.provider
    log.model = string(message.get("model")) or log.model
    why, content = message.get("stopReason"), message.get("content")
    log.reply(text_of(content), final=why == "stop")
    if why == "aborted":
        log.add("interrupt")
    elif why == "error":
        log.error(string(message.get("errorMessage")))
    elif why == "length":
        log.error("the answer reached the model's limit")
    else:
        for part in tables(content):
            if part.get("type") == "toolCall":
                log.call(string(part.get("id")), string(part.get("name")), table(part.get("arguments")))


def _bookkeeping(log: Log, row: Row) -> None:
    if row["type"] == "session":
        log.session, log.cwd = string(row.get("id")) or log.session, string(row.get("cwd"))
    elif row["type"] == "session_info":
        log.title = string(row.get("name"))
    elif row["type"] == "model_change" and not log.answered:  # A later choice may never have been sent anything.
        log.provider, log.model = string(row.get("provider")), string(row.get("modelId"))
