"""The official MCP client, on a server that it starts."""

import os
import sys

from mcp import Client, StdioServerParameters


def assistant(*arguments):
    arguments = ["-m", "agent3d_ros", "mcp", *map(str, arguments)]
    return Client(StdioServerParameters(command=sys.executable, args=arguments, env=dict(os.environ)))
