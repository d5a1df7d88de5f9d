"""Usage: server.py [http|sse]. Over HTTP it prints its URL."""

import socket
import sys

import uvicorn
from fastmcp import FastMCP

server = FastMCP("adder")


@server.tool
def add(a: int, b: int) -> int:
    """Adds two numbers."""
    return a + b


if len(sys.argv) == 1:
    server.run(show_banner=False)
else:
    listener = socket.create_server(("127.0.0.1", 0))
    print(f"http://127.0.0.1:{listener.getsockname()[1]}/mcp", flush=True)
    app = server.http_app(path="/mcp", transport=sys.argv[1])
    uvicorn.Server(uvicorn.Config(app, log_level="warning")).run(sockets=[listener])
