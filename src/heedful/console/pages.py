"""The page. It is drawn here, where Jinja escapes all text, and the browser asks again when something changes."""

import asyncio
import time
from collections.abc import Mapping
from typing import Any, Literal, TypeVar
from urllib.parse import quote

import jinja2
from pydantic import BaseModel, Field, ValidationError
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, Response
from starlette.routing import Mount, Route, Router
from starlette.staticfiles import StaticFiles

from heedful.bot import demo
from heedful.bot.app import CONNECT_A_MODEL
from heedful.console import actions, reasons, text, timeline
from heedful.console.actions.base import Serial
from heedful.console.health import Health
from heedful.console.state import Console
from heedful.errors import HeedfulError
from heedful.focus.admission import PRIVATE
from heedful.focus.spend import dollars
from heedful.inbox.views import KEPT_TURNS, MANY, Place, Sent, Views
from heedful.threads.text import counted
from heedful.transports import local

REQUEST_BYTES = 200_000
REDRAW_S = 2
"""How often to redraw when nothing was written, since a chat can fall due or a platform fail without a write."""
REDRAW_IN_A_TURN_S = 0.5
"""Redraws are faster during a turn, so that its bar in the timeline is seen to grow."""
REST_S = 0.1
REST_FACTOR = 9
"""However busy the bot is, a page rests nine times as long as it took to draw, up to `REDRAW_S`."""
PICTURES = ("image/png", "image/jpeg", "image/gif", "image/webp")
"""Any other file is only ever downloaded, since it could hold a script."""

Query = TypeVar("Query", bound=BaseModel)


class View(BaseModel):
    """What the browser is looking at."""

    chat: str = Field("", max_length=500)
    start: str = Field("", pattern=r"^\d{1,16}-\d{1,16}$")
    """The `Place` in the chat from which messages are shown. With none, the latest are."""
    turns_before: Serial = 0
    search: str = Field("", max_length=200)
    circle: str = Field("", max_length=600)
    page: int = Field(0, ge=0, le=10**6)
    list: str = Field("", max_length=20)
    """The name of the list that shows all its rows."""
    list_page: int = Field(0, ge=0, le=10**6)
    pane: Literal["board", "chat", "overview"] = "board"
    """The pane to show on a screen that is too narrow for all three."""
    seen: int = -1
    """The version of the page that the browser has. The answer waits for a newer one."""


class Subject(BaseModel):
    """What a dialog or a download is about."""

    chat: str = Field("", max_length=500, pattern=r"^[^\x00]*$")
    turn: Serial = 0
    reply: Serial = 0
    position: int = Field(0, ge=0, le=10**6)


class Pages:
    def __init__(self, console: Console) -> None:
        self._console, self._inbox = console, console.bot.inbox
        self._changed, self._version, self._drawing_s = self._inbox.watch("anything"), 0, 0.0
        self._redraw_s: float = REDRAW_S
        self._templates = _templates(console)
        self.router = Router(
            [
                Route("/", self._page),
                Route("/live", self._live),
                Route("/dialog/{name}", self._dialog),
                Route("/files/{reply:int}/{position:int}", self._file),
                Route("/act", self._act, methods=["POST"], max_body_size=REQUEST_BYTES),
                Mount("/static", StaticFiles(packages=[("heedful.console", "static")])),
            ],
            redirect_slashes=False,
        )

    async def _page(self, request: Request) -> Response:
        return await self._draw("page.html", _query(View, request.query_params))

    async def _live(self, request: Request) -> Response:
        view = _query(View, request.query_params)
        if view.seen >= 0:
            await asyncio.sleep(min(max(REST_S, REST_FACTOR * self._drawing_s), REDRAW_S))
        if view.seen == self._version:
            either = [asyncio.create_task(event.wait()) for event in (self._changed, self._console.closing)]
            await asyncio.wait(either, timeout=self._redraw_s, return_when=asyncio.FIRST_COMPLETED)
            for task in either:
                task.cancel()
        return await self._draw("live.html", view)

    async def _draw(self, template: str, view: View) -> Response:
        if self._changed.is_set():
            self._changed, self._version = self._inbox.watch("anything"), self._version + 1
        version, began = self._version, time.monotonic()
        facts = await self._inbox.look(self._read, view, self._console.health())
        page = self._templates.get_template(template).render(facts, view=view, version=version)
        self._drawing_s = time.monotonic() - began
        busy = any(circle.attention.busy_since is not None for circle in facts["board"].circles)
        self._redraw_s = REDRAW_IN_A_TURN_S if busy else REDRAW_S
        return HTMLResponse(page)

    def _read(self, see: Views, view: View, health: Health) -> dict[str, Any]:
        found, troubles = see.matching(view.search), see.troubled(None)
        board = see.board(found, view.page, view.circle)
        first = next((chat.id for circle in board.circles for chat in circle.chats), "")
        start = Place(*map(int, view.start.split("-"))) if view.start else None
        chat = see.history(view.chat or (demo.MARKETING if self._console.demo else first), start)
        said = [item for item in chat.items if isinstance(item, Sent)] if chat else []
        return {
            "board": board,
            "lists": see.lists(found, troubles, view.list, view.list_page),
            "open": chat,
            # Replies are styled in this thread, since a long one would hold up the event loop.
            "styled": {each.id: text.styled(each.text) for each in said if each.form == "markdown"},
            "line": timeline.lay_out(see.spans(view.turns_before), see.now),
            "at": reasons.Conditions(see.now, see.policy, board.paused, board.spent, health, troubles),
            "has_owner": bool(see.owners()),
        }

    async def _dialog(self, request: Request) -> Response:
        """Draw a dialog as it opens, so that it holds nothing from the last time."""
        name, subject = request.path_params["name"], _query(Subject, request.query_params)
        if name not in _DIALOGS:
            raise HTTPException(404)
        return HTMLResponse(self._draw_dialog(name, await self._inbox.look(_DIALOGS[name], subject)))

    def _draw_dialog(self, name: str, facts: dict[str, Any]) -> str:
        return self._templates.get_template(f"dialogs/{name}.html").render(facts)

    async def _file(self, request: Request) -> Response:
        subject = _query(Subject, request.path_params)
        if not (file := await self._inbox.look(lambda see: see.sent_file(subject.reply, subject.position))):
            raise HTTPException(404, "That file is no longer kept.")
        headers = {"content-disposition": f"attachment; filename*=UTF-8''{quote(file.name, safe='')}"}
        return Response(
            file.data, 200, headers, file.media_type if file.media_type in PICTURES else "application/octet-stream"
        )

    async def _act(self, request: Request) -> Response:
        outcome = await actions.act(self._console, await request.body())
        dialog = outcome.dialog and self._draw_dialog(outcome.dialog, outcome.facts)
        told = {"say": outcome.say, "undo": outcome.undo, "open": outcome.open, "dialog": dialog}
        return JSONResponse({name: value for name, value in told.items() if value})


def _about_a_chat(see: Views, subject: Subject) -> dict[str, Any]:
    if not (view := see.history(subject.chat)):
        raise HeedfulError("there is no such chat")
    return {"chat": view.chat, "aliases": view.aliases, "circles": list(see.named_circles())[:100]}


def _about_a_turn(see: Views, subject: Subject) -> dict[str, Any]:
    if not (spans := see.spans(subject.turn + 1, 1)) or spans[0].id != subject.turn:
        raise HeedfulError("that turn was erased with its chat")
    return {"span": spans[0], "parts": see.given(subject.turn)}


_DIALOGS = {"new": lambda *_: {}, "mute": _about_a_chat, "manage": _about_a_chat, "turn": _about_a_turn}


def _templates(console: Console) -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("heedful.console"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    templates.filters |= {"number": "{:,}".format, "dollars": dollars, "hue": lambda key: sum(key.encode()) % 6}
    templates.filters |= {"name": text.name_of, "isolated": text.isolated, "sentence": text.sentence}
    templates.filters |= {"in_english": text.in_english, "counted": counted}
    templates.tests |= {"local": local.is_local, "private": lambda circle: circle.startswith(PRIVATE)}
    templates.globals |= {"console": console, "bot": console.bot, "reasons": reasons, "local": local}
    templates.globals |= {"MANY": MANY, "KEPT_TURNS": KEPT_TURNS, "PICTURES": PICTURES}
    templates.globals |= {"CONNECT_A_MODEL": CONNECT_A_MODEL}
    return templates


def _query(kind: type[Query], given: Mapping[str, object]) -> Query:
    try:
        return kind.model_validate({name: value for name, value in given.items() if value})
    except ValidationError:
        raise HeedfulError("This link is damaged. Open the one that `heedful run` printed.") from None
