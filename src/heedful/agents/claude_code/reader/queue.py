"""Messages typed mid-turn. Most never become a `user` row, and others are logged two or three times."""

from collections import deque
from typing import NamedTuple

from heedful.agents.claude_code.reader.speakers import BUILT_IN, NOT_TYPED
from heedful.agents.logs.files import seconds
from heedful.agents.logs.log import Log
from heedful.agents.logs.rows import string


class Queued(NamedTuple):
    text: str
    line: int
    key: str


class Queue:
    def __init__(self, log: Log) -> None:
        self._log = log
        self._waiting: list[Queued] = []
        self.dequeued: list[Queued] = []
        """Handed to the model, though no row has shown it yet."""
        self._recorded: deque[str] = deque(maxlen=20)

    def operate(self, operation: object, text: str) -> None:
        waiting = self._waiting
        if operation == "enqueue":
            waiting.append(Queued(text, self._log.line, string(self._log.stamp)))
        elif operation == "popAll":  # The text went back to the input box.
            waiting.clear()
        elif waiting and operation == "dequeue":
            self.dequeued.append(waiting.pop(0))
        elif waiting and operation == "remove" and (queued := self.take(text) if text else waiting.pop(0)):
            self._record(queued, "queued")

    def attached(self, text: str, key: str) -> None:
        """Newer versions also log the message where the model got it."""
        if text in self._recorded:
            self._recorded.remove(text)
        else:
            self._record(self.take(text) or Queued(text, self._log.line, key), "queued")

    def take(self, text: str) -> Queued | None:
        for queue in (self.dequeued, self._waiting):
            for queued in queue:
                if queued.text == text:
                    queue.remove(queued)
                    return queued
        return None

    def just_recorded(self, text: str) -> bool:
        return text in self._recorded and bool(self._log.records) and self._log.records[-1].text == text

    def record_dequeued(self) -> None:
        for queued in self.dequeued:
            self._record(queued)
        self.dequeued.clear()

    def drain(self, prompt: str = "") -> None:
        """Record the messages that are still queued, since they were asked too. A `prompt` can hold several of them."""
        for queued in (*self.dequeued, *self._waiting):
            # A rewritten log can begin with the queue's latest rows. Their message is logged again further on.
            early = prompt and queued in self.dequeued and seconds(queued.key) > seconds(self._log.stamp)
            if queued.text not in prompt and not early:
                self._record(queued)
        self.dequeued.clear()
        self._waiting.clear()
        self._recorded.clear()

    def _record(self, queued: Queued, via: str = "") -> None:
        text, log = queued.text, self._log
        command = text[1:].split(maxsplit=1)[:1] if text.startswith("/") else []
        if text and not text.startswith((*NOT_TYPED, "<command-", '{"task_id"')) and BUILT_IN.isdisjoint(command):
            line, log.line = log.line, queued.line
            log.message(text, queued.key, via)
            log.line = line
            self._recorded.append(text)
