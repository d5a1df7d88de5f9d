"""The official Python client as an agent: lists the tools, then writes two files.

usage: agent.py MODE COMMAND ARG...
"""

import asyncio
import json
import sys

from mcp import Client, StdioServerParameters


async def main(mode, command, *args):
    async with Client(StdioServerParameters(command=command, args=list(args)), mode=mode) as client:
        tools = [tool.name for tool in (await client.list_tools()).tools]
        results = [
            await client.call_tool("files__write_file", {"path": name, "content": mode})
            for name in ("denied.txt", "allowed.txt")
        ]
        answers = [{"isError": result.is_error, "text": result.content[0].text} for result in results]
        print(json.dumps({"revision": client.protocol_version, "tools": tools, "answers": answers}))


asyncio.run(main(*sys.argv[1:]))
