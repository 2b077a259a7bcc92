"""What each of Telegram's errors means for a reply. The wordings are those of its Bot API server and of TDLib."""

import contextlib
import re
from collections.abc import Iterator

from telegram.error import BadRequest, ChatMigrated, Forbidden, InvalidToken, RetryAfter, TelegramError

from heedful.transports import ChatClosed, ChatMoved, Moved, SendLater, SendRefused
from heedful.transports.telegram.api import NOT_JSON, after_s, explain
from heedful.transports.telegram.ids import group_of

# These come as a 400, but are about the chat. Each has a space or comes first, since an error can quote a reply's URL.
_CLOSED = re.compile(
    r"(chat|thread|topic) not found|(no|enough|administrator) rights|no (write )?access|access the chat|"
    r"(is|was) (deactivated|kicked|blocked)|not a member|"
    r"^(topic_(closed|deleted|id_invalid)|chat_(write_|guest_send_|send_plain_)?forbidden|"
    r"chat_(restricted|admin_required)|channel_(private|invalid|banned)|peer_id_invalid|"
    r"(input_)?user_(banned_in_channel|is_blocked|deactivated|privacy_restricted)|"
    r"privacy_premium_required|allow_payment_required)",
    re.IGNORECASE,
)
_NO_FILES = re.compile(r"rights to send (?!text|a message)|^chat_send_(?!plain)|too (large|big)", re.IGNORECASE)


def is_refusal(error: TelegramError) -> bool:
    """Whether Telegram itself said no, and would again. A proxy's error page is not that."""
    passing = NOT_JSON in error.message or error.message == "Logged out"
    return isinstance(error, BadRequest | Forbidden) and not passing


def is_closed(error: TelegramError) -> bool:
    return is_refusal(error) and (isinstance(error, Forbidden) or bool(_CLOSED.search(error.message)))


def refuses_file(error: TelegramError) -> bool:
    """A group can forbid files and still take text."""
    return bool(_NO_FILES.search(explain(error).removeprefix("Forbidden: ")))


@contextlib.contextmanager
def as_send_errors(chat: str) -> Iterator[None]:
    try:
        yield
    except ChatMigrated as error:
        raise ChatMoved(Moved(group_of(chat), str(error.new_chat_id))) from None
    except RetryAfter as error:
        raise SendLater("Telegram asks the bot to slow down", after_s(error)) from None
    except InvalidToken:
        raise SendLater("Telegram no longer accepts the token") from None
    except TelegramError as error:
        if is_closed(error):
            raise ChatClosed(f"the bot cannot write in chat {chat}: {explain(error)}") from None
        if is_refusal(error):
            raise SendRefused(f"Telegram refused the reply: {explain(error)}") from None
        raise SendLater(f"cannot reach Telegram: {explain(error)}") from None
