"""Editing a reply that was sent as several messages.

An edit changes the first message. The rest are deleted, and the new text's later parts follow as new messages.
"""

from collections.abc import Iterator

from heedful.chat.messages import Reply
from heedful.transports.recent import Recent

SPLIT_REPLIES = 1000
"""How many are remembered, for an edit to replace all their parts."""


class SplitReplies:
    def __init__(self) -> None:
        self._rests = Recent[Reply | str | None, list[str]](SPLIT_REPLIES)
        """The ids of a reply's later messages, by its first message's id and, while it is being sent, by the reply."""

    def outdated_by(self, reply: Reply, part: int, texts: int) -> Iterator[str]:
        """The messages to delete before this part is sent. One whose deletion raises is given again next time."""
        while part == 0 and texts and (rest := self._rests.get(reply.edits)):
            yield rest[-1]
            rest.pop()

    def note(self, reply: Reply, part: int, texts: int, sent: str) -> None:
        """`texts` is how many of the reply's parts are text."""
        if part == 0 and texts > 1:
            self._rests[reply] = self._rests[sent] = []
        elif 0 < part < texts and reply in self._rests:
            self._rests[reply].append(sent)
            if part == texts - 1:
                del self._rests[reply]
