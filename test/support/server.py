"""A scripted chat endpoint on loopback. It tests the protocol, never accuracy."""

import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def completion(text, finish="stop", **extra):
    text = text if isinstance(text, str) else json.dumps(text)
    return 200, {"choices": [{"message": {"role": "assistant", "content": text}, "finish_reason": finish}], **extra}


def tool_calls(*calls):
    """Each is a tool's name and its arguments."""
    entries = [
        {"id": f"call_{i}", "type": "function", "function": {"name": name, "arguments": json.dumps(arguments)}}
        for i, (name, arguments) in enumerate(calls)
    ]
    message = {"role": "assistant", "content": None, "tool_calls": entries}
    return 200, {"choices": [{"message": message, "finish_reason": "tool_calls"}]}


def final(text, basis="measured", objects=()):
    return tool_calls(("answer", {"text": text, "basis": basis, "objects": list(objects)}))


def results_in(request):
    return [json.loads(message["content"]) for message in request["messages"] if message["role"] == "tool"]


def refusal(status, message):
    return status, {"error": {"message": message}}


def parts(request, kind):
    content = request["messages"][0]["content"]
    return [part[kind] for part in ([{"text": content}] if isinstance(content, str) else content) if kind in part]


def prompt_of(request):
    return parts(request, "text")[0]


def cameras(*chosen):
    return completion({"cameras": [{"x": x, "y": y, "direction": direction} for x, y, direction in chosen]})


def name_every_mark(request, label):
    count = int(re.search(r"into (\d+) outlined", prompt_of(request))[1])
    return completion({"marks": [{"mark": i + 1, "label": label} for i in range(count)]})


class Server(ThreadingHTTPServer):
    """`script` holds the next replies; the last one repeats. A reply may be a function of request and handler."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.script, self.requests, self.keys = [], [], []
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.flags = ("--vlm-model", "scripted", "--vlm-url", self.url)
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def handle_error(self, request, client_address):
        """A client that gave up is part of several scripts."""


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request, script = json.loads(self.rfile.read(int(self.headers["Content-Length"]))), self.server.script
        self.server.requests.append(request)
        self.server.keys.append(self.headers["Authorization"])
        reply = script.pop(0) if len(script) > 1 else script[0]
        reply = reply(request, self) if callable(reply) else reply
        if reply is not None:
            status, body = reply if self.path.startswith("/v1/chat/completions") else refusal(404, "no such route")
            body = body if isinstance(body, bytes) else json.dumps(body).encode()
            self.send_response(status)
            self.send_header("Content-Length", str(len(body)))
            self.send_header("Retry-After", "0")
            self.end_headers()
            self.wfile.write(body)

    def log_message(self, *arguments):
        pass
