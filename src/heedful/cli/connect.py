"""`heedful connect`."""

import argparse
import json

from heedful.bot import demo
from heedful.bot.external import tokens
from heedful.bot.settings_file import parse
from heedful.cli._inbox import add_config, chat_id, chosen, look_in
from heedful.errors import HeedfulError
from heedful.focus.admission import PRIVATE, spelled
from heedful.inbox.views import Views


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("circle", nargs="?", metavar="CIRCLE", help="a circle's name, or the id of a chat in it")
    parser.add_argument("--json", action="store_true", help="print the URLs and token, for any MCP client")
    add_config(parser)


def run(args: argparse.Namespace) -> None:
    address, is_demo = tokens.announced()
    where = demo.database() if is_demo else parse(chosen(args)).where()
    keys = tokens.Tokens(demo=is_demo)
    circle, token = look_in(where, lambda inbox: inbox.look(_token, keys, args.circle))
    if args.json:
        print(json.dumps({"circle": circle, "url": f"{address}/mcp", "stop_url": f"{address}/stop", "token": token}))
        return
    print("# Claude Code as this circle's mind. Strangers write to it, so it gets no tools but heedful's.")
    print(tokens.claude_command(address, circle, token))


def _token(see: Views, keys: tokens.Tokens, wanted: str | None) -> tuple[str, str]:
    named = list(see.named_circles())
    if wanted is None:
        circle = named[0] if len(named) == 1 else None
    else:
        chat = see.chat(chat_id(wanted.removeprefix(PRIVATE)))
        circle = spelled(wanted.strip(), named) or (chat.circle if chat else None)
    if circle is None:
        choices = f", or one of these circles: {', '.join(named[:20])}" if named else ""
        raise HeedfulError(f"give the id of an admitted chat{choices}")
    return circle, keys.token(see, circle)
