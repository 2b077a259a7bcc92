"""What every platform's table in the settings holds. Each platform's folder has a subclass."""

from abc import abstractmethod
from collections.abc import Mapping

from pydantic import Field

from heedful.chat import ids
from heedful.chat.messages import ChatKind
from heedful.settings_table import Table, Url
from heedful.transports import Transport


def whole_chat(chat: str) -> str:
    if (group := ids.address(chat).parent) != chat:
        raise ValueError(f"{chat} is a topic, and topics take their group's circle; list {group}")
    return chat


class PlatformSettings(Table):
    owners: list[str] = Field(default_factory=list)
    chats: list[str] = Field(default_factory=list)
    """Admitted, each in a circle of its own."""
    open_dms: bool = False
    api_url: Url | None = None

    @staticmethod
    def kind_of(chat: str) -> ChatKind:
        """As far as its id tells."""
        return "group"

    @abstractmethod
    def transport(self, environ: Mapping[str, str]) -> Transport | None:
        """None if its token is not set. Import the platform's library here, so that others do not pay for it."""
