"""The requests of the review page, without a browser."""

import json
import re
from http.client import HTTPConnection
from typing import Any
from urllib.parse import urlsplit

from agent3d_ros.core.errors import InputError

_START = re.compile(r'<script id="start" type="application/json">(.*?)</script>')


class PageClient:
    """Like one open page, it keeps the `queue` that it was last sent, and its own `steps`."""

    def __init__(self, url: str) -> None:
        self._host = urlsplit(url).netloc
        start = json.loads(_START.findall(self.send("GET", "/")[1].decode())[0])
        self.token = start["token"]
        self.version = start["version"]
        self.steps: list[dict[str, Any]] = []
        self.queue: list[dict[str, Any]] = []
        self.ask("state")

    def send(self, method: str, path: str, body: str | None = None, **headers: str) -> tuple[int, bytes]:
        connection = HTTPConnection(self._host)
        try:
            connection.request(method, path, body, headers)
            response = connection.getresponse()
            return response.status, response.read()
        finally:
            connection.close()

    def ask(self, path: str, **fields: Any) -> dict[str, Any]:
        status, body = self.send("POST", f"/{path}?token={self.token}", json.dumps({"since": self.version} | fields))
        reply = json.loads(body)
        if status != 200:
            raise InputError(reply["error"])
        self.version = reply.get("version", self.version)
        self.queue = reply.get("queue", self.queue)
        return reply

    def edit(self, **fields: Any) -> dict[str, Any]:
        reply = self.ask("edit", **fields)
        self.steps.append(reply["step"])
        return reply

    def undo(self) -> dict[str, Any]:
        reply = self.ask("undo", step=self.steps[-1])
        self.steps.pop()
        return reply
