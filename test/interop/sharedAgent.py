"""The official Python client on a shared gateway: lists the tools, then writes a file in each of two folders.

usage: sharedAgent.py URL NAME MODE, with its token in TOKEN
"""

import asyncio
import os
import sys

from mcp import Client
from mcp.client.streamable_http import create_mcp_http_client, streamable_http_client


async def main(url, name, mode):
    http = create_mcp_http_client(headers={"Authorization": f"Bearer {os.environ['TOKEN']}"})
    async with http, Client(streamable_http_client(url, http_client=http), mode=mode) as client:
        print(client.protocol_version)
        print(*(tool.name for tool in (await client.list_tools()).tools))
        for folder in "ab":
            result = await client.call_tool("files__write_file", {"path": f"{folder}/{name}", "content": name})
            print(result.content[0].text)


asyncio.run(main(*sys.argv[1:]))
