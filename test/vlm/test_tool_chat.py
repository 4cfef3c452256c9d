"""Each scripted server refuses what a real one is known to."""

from itertools import pairwise

import numpy as np
import pytest

from agent3d_ros import load_settings
from agent3d_ros.language.agent.tools import TOOLS
from agent3d_ros.vlm.client import Vlm
from agent3d_ros.vlm.tool_chat import ToolChat
from support.server import completion, refusal, tool_calls

SPECS = [tool.spec(name) for name, tool in TOOLS.items()]
LOOK = tool_calls(("look", {}))


def look_and_reply(server, told="Picture 1."):
    vlm = Vlm.connect(load_settings(vlm_model="scripted", vlm_url=server.url))
    chat = ToolChat(vlm, "What is there?", [], SPECS)
    (call,) = chat.reply().calls
    chat.give(call, "{}")
    chat.tell(told, [np.zeros((48, 64, 3), np.uint8)])
    return chat.reply().text, chat.is_written


def test_no_user_message_comes_straight_after_a_tools(server):
    def mistral(request, _):
        if ("tool", "user") in pairwise(message["role"] for message in request["messages"]):
            return refusal(400, "Unexpected role 'user' after role 'tool'")
        return completion("A sofa.")

    server.script = [LOOK, mistral]
    assert look_and_reply(server) == ("A sofa.", False)
    assert server.requests[-1]["messages"][-1]["content"][0]["type"] == "image_url"


@pytest.mark.parametrize("thoughts", [{"reasoning_content": "Hm."}, {"reasoning_details": [{"signature": "s"}]}])
def test_a_models_reasoning_goes_back_with_its_calls_also_from_the_cache(server, thoughts):
    status, body = tool_calls(("look", {}))
    body["choices"][0]["message"] |= thoughts
    server.script = [(status, body), completion("A sofa.")]
    look_and_reply(server)
    look_and_reply(server, "Another picture.")
    assert len(server.requests) == 3
    for request in server.requests[1:]:
        called, bridge = (message for message in request["messages"] if message["role"] == "assistant")
        assert thoughts.items() <= called.items()
        assert ("reasoning_content" in bridge) == ("reasoning_content" in thoughts)


def test_a_model_that_cannot_think_beside_tools_keeps_the_tools(server, caplog):
    said = "Function tools with reasoning_effort are not supported. Set reasoning_effort to 'none'."
    server.script = [refusal(400, said), LOOK, completion("A sofa.")]
    assert look_and_reply(server) == ("A sofa.", False)
    assert [request.get("reasoning_effort") for request in server.requests] == [None, "none", "none"]
    assert "does not think" in caplog.text


@pytest.mark.parametrize("said", ["This model does not support tools", "'reasoning_effort' is not supported"])
def test_tools_are_never_switched_off_in_silence(server, caplog, said):
    written = [completion({"tool": "look", "arguments": {}}), completion("A sofa.")]
    server.script = [lambda request, _: refusal(400, said) if "tools" in request else written.pop(0)]
    assert look_and_reply(server) == ("A sofa.", True)
    assert "takes no tools" in caplog.text
    assert said.lower() in caplog.text


def test_no_tool_has_a_schema_with_no_properties():
    assert [spec["name"] for spec in SPECS if not spec["parameters"]["properties"]] == []
