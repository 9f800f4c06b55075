"""Start `mnemeter mcp` and use its tools, as an MCP host would. Needs the mcp extra."""

import asyncio
import sys
import tempfile
from pathlib import Path

from mcp import Client, StdioServerParameters


async def main(store: Path) -> None:
    arguments = ["-m", "mnemeter", "mcp", "--db", str(store), "--embedder", "hashing", "--user", "ada"]
    async with Client(StdioServerParameters(command=sys.executable, args=arguments)) as client:
        print("Tools:", ", ".join(tool.name for tool in (await client.list_tools()).tools))
        for tool, given in [
            ("remember", {"text": "Ada's editor is Vim.", "key": "editor"}),
            ("remember", {"text": "Ada's editor is Helix.", "key": "editor"}),
            ("recall", {"query": "Which editor does Ada use?"}),
        ]:
            reply = await client.call_tool(tool, given)
            if reply.is_error:
                sys.exit(reply.content[0].text)
            print(reply.content[0].text)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        asyncio.run(main(Path(folder) / "memory.db"))
