"""What the page's buttons and forms do. Each action is a model of its fields, with a `run` method."""

from typing import Annotated

from pydantic import Field, TypeAdapter, ValidationError
from pydantic_core import ErrorDetails

from heedful.console.actions.attention import Focus, Mute, Pause, Unmute
from heedful.console.actions.base import Outcome
from heedful.console.actions.circles import Admit, Alias, Deny, Reset, Token, Unalias
from heedful.console.actions.local_chats import NewChat, Rush, Say
from heedful.console.actions.work import Parked, Remove, Retry, Stop
from heedful.console.state import Console
from heedful.errors import HeedfulError

_Any = (
    NewChat | Rush | Pause | Say | Focus | Mute | Unmute | Alias | Unalias
    | Admit | Deny | Reset | Stop | Retry | Parked | Remove | Token
)  # fmt: skip
_ACTION = TypeAdapter[_Any](Annotated[_Any, Field(discriminator="do")])
_TYPED = {"title": "the chat's name", "name": "the name", "circle": "the circle's name", "minutes": "the minutes"}


async def act(console: Console, request: bytes) -> Outcome:
    try:
        action = _ACTION.validate_json(request)
    except ValidationError as error:
        raise HeedfulError(_complaint(error.errors()[0])) from None
    if action.warn and (caution := await action.caution(console)):
        sure = action.model_dump_json(exclude={"warn"})
        return Outcome(dialog="caution", facts={"caution": caution, "action": sure})
    return await action.run(console) or Outcome()


def _complaint(error: ErrorDetails) -> str:
    """Word a validation error for a person. In a request from the page itself, only the typed fields can be wrong."""
    if not (typed := _TYPED.get(str(error["loc"][-1]) if error["loc"] else "")):
        return "heedful did not understand that request; reload the page and try again"
    match error["type"]:
        case "missing" | "string_too_short":
            return f"fill in {typed}"
        case "string_too_long":
            return f"{typed} may have {error['ctx']['max_length']} characters at most"
        case "float_parsing" | "float_type" | "finite_number":
            return f"give {typed} as a number, such as 30"
    return f"{typed} has a character that cannot be kept"
