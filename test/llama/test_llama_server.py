"""The client against llama.cpp's server. Its model is too small to be right, so only the protocol is judged."""

import json
import socket
import subprocess
import time
from contextlib import suppress
from pathlib import Path
from typing import Literal
from urllib.request import Request, urlopen

import numpy as np
import pytest
from pydantic import BaseModel, Field

from agent3d_ros import load_settings
from agent3d_ros.core.errors import VlmError
from agent3d_ros.language.agent.tools import TOOLS, checked
from agent3d_ros.language.proposing.reader import ProposedPlan
from agent3d_ros.language.proposing.screening import Screening
from agent3d_ros.vlm.client import Vlm
from agent3d_ros.vlm.messages import Call, Message
from agent3d_ros.vlm.structured import strict_schema
from support.paths import ROOT

LLAMA = ROOT / ".llama"
CONTEXT_TOKENS = 4096
START_S = 120
pytestmark = [pytest.mark.models, pytest.mark.skipif(not (LLAMA / "ready").exists(), reason="Run make llama.")]


class Choice(BaseModel):
    room: str
    kind: Literal["go_to", "search"]
    times: int = Field(ge=1, le=3)
    object: int | None


def fetch(url, body=None):
    data = None if body is None else json.dumps(body).encode()
    with urlopen(Request(url, data, {"Content-Type": "application/json"}), timeout=START_S) as response:
        return json.load(response)


@pytest.fixture(scope="module")
def address():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        port = unused.getsockname()[1]
    command = [LLAMA / "bin/llama-server", "--model", LLAMA / "model.gguf", "--host", "127.0.0.1", "--port", str(port)]
    command += ["--ctx-size", str(CONTEXT_TOKENS), "--parallel", "1", "--threads", "1", "--offline", "--jinja"]
    command += ["--chat-template-file", Path(__file__).with_name("tools.jinja")]
    with subprocess.Popen(command) as process:
        try:
            wait_for(f"http://127.0.0.1:{port}/health", process)
            yield f"http://127.0.0.1:{port}"
        finally:
            process.kill()


def wait_for(url, process):
    deadline = time.monotonic() + START_S
    while process.poll() is None and time.monotonic() < deadline:
        with suppress(OSError):
            return fetch(url)
        time.sleep(0.2)
    pytest.fail("llama-server did not start.")


@pytest.fixture
def vlm(address):
    return Vlm.connect(load_settings(vlm_model="smol", vlm_url=f"{address}/v1", vlm_retries=0, vlm_timeout_s=180))


def test_the_tokens_are_those_that_the_server_counts(vlm, address, caplog):
    question = "What is the capital of France?"
    reply = vlm.model.complete([Message("user", question)], None, 10)
    assert "Paris" in reply.text
    prompt = fetch(f"{address}/apply-template", {"messages": [{"role": "user", "content": question}]})["prompt"]
    assert reply.input_tokens == len(fetch(f"{address}/tokenize", {"content": prompt})["tokens"])
    assert (reply.output_tokens, reply.cut_off, reply.estimated) == (10, True, False)
    assert not caplog.text


def test_the_server_holds_the_model_to_our_schema(vlm, caplog):
    """The prompt says nothing of JSON, or of these rooms."""
    choice = vlm.structured("Where do people cook?", [], Choice, choices={"room": ["zorn", "quib"], "object": [4, 7]})
    assert choice.room in ("zorn", "quib")
    assert choice.object in (None, 4, 5, 6, 7)
    assert vlm.usage.calls == 1
    assert not caplog.text


@pytest.mark.parametrize(("shape", "first"), [(Screening, "english"), (ProposedPlan, "blocks")])
def test_the_server_takes_the_schemas_that_read_an_instruction(vlm, caplog, shape, first):
    reply = vlm.model.complete([Message("user", "Go to the kitchen.")], strict_schema(shape, {}), 12)
    assert "".join(reply.text.split()).startswith(f'{{"{first}":')
    assert not caplog.text


def test_the_server_takes_all_our_tools(vlm, caplog):
    specs = [tool.spec(name) for name, tool in TOOLS.items()]
    reply = vlm.model.complete([Message("user", "List the rooms.")], None, 1, specs)
    assert reply.input_tokens > len(json.dumps(specs)) / 8
    assert not caplog.text


def test_a_call_goes_there_and_back(vlm, caplog):
    """So small a model calls a tool only after it has seen that done."""
    earlier = Call("call_1", "rooms", '{"doorways": true}')
    asked = Message("user", "List the rooms.")
    turn = [asked, Message("assistant", "", calls=[earlier]), Message("tool", "kitchen", calls=[earlier])]
    (call, *_) = vlm.model.complete([*turn, *turn, *turn, asked], None, 60, [TOOLS["rooms"].spec("rooms")]).calls
    assert call.id
    assert isinstance(checked(call.name, json.loads(call.arguments), TOOLS), TOOLS["rooms"])
    assert not caplog.text


def test_a_prompt_past_the_context_is_named(vlm):
    with pytest.raises(VlmError, match="context length"):
        vlm.text("chair " * 2 * CONTEXT_TOKENS)


def test_a_model_with_no_eyes_is_named(vlm):
    with pytest.raises(VlmError, match="takes no pictures"):
        vlm.text("What is this?", [np.zeros((48, 64, 3), np.uint8)])
