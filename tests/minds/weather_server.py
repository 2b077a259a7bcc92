"""An MCP server for the tests to attach: over stdio, or over HTTP on a socket that it inherits."""

import os
import sys

from mcp.server.mcpserver import Context, MCPServer

server = MCPServer("weather")


@server.tool()
def today(city: str) -> str:
    return f"sun in {city}; pid {os.getpid()}; variables {sorted(os.environ)}"


@server.tool()
def whoami(context: Context) -> str:
    return context.request_context.request.headers["authorization"]


@server.tool()
def crash() -> str:
    os._exit(1)


if __name__ == "__main__":
    if len(sys.argv) > 1:
        import socket

        import uvicorn

        config = uvicorn.Config(server.streamable_http_app(), log_level="critical")
        uvicorn.Server(config).run([socket.socket(fileno=int(sys.argv[1]))])
    else:
        server.run()
