"""A real MCP server. It leaves a file when it starts."""

import os
import sys
from pathlib import Path

from mcp.server.mcpserver import MCPServer

server = MCPServer("tickets")


@server.tool()
def ticket(number: int) -> str:
    return f"ticket {number}, read with {os.environ['TICKET_KEY']}"


if __name__ == "__main__":
    Path(sys.argv[1]).touch()
    server.run()
