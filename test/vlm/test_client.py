import json
import socket
import time

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import BaseModel

from agent3d_ros import InputError, load_settings
from agent3d_ros.errors import BudgetError, ReplyError, VlmError
from agent3d_ros.vlm.client import Vlm
from agent3d_ros.vlm.structured import parse
from support.server import completion, parts, refusal

PICTURE = np.zeros((48, 64, 3), np.uint8)


class Count(BaseModel):
    count: int


GOOD = completion({"count": 3})


def connect(server, **options):
    return Vlm.connect(load_settings(vlm_model="scripted", vlm_url=server.url, **options))


def count(vlm, pictures=1, prompt="How many?"):
    return vlm.structured(prompt, [PICTURE] * pictures, Count).count


def hang(request, handler):
    time.sleep(2)


def trickle(request, handler):
    handler.send_response(200)
    handler.end_headers()
    for _ in range(100):
        handler.wfile.write(b" ")
        time.sleep(0.1)
    handler.wfile.write(json.dumps(completion({"count": 99})[1]).encode())


def test_the_request_is_small_and_its_schema_strict(server):
    server.script = [GOOD]
    assert count(connect(server)) == 3
    (request,) = server.requests
    assert set(request) == {"model", "messages", "max_tokens", "response_format"}
    assert parts(request, "image_url")[0]["url"].startswith("data:image/jpeg;base64,")
    schema = request["response_format"]["json_schema"]
    assert (
        schema["strict"]
        and schema["schema"]["required"] == ["count"]
        and schema["schema"]["additionalProperties"] is False
    )


@pytest.mark.parametrize(
    "fault",
    [
        refusal(429, "slow down"),
        refusal(503, "loading"),
        hang,
        trickle,
        lambda *_: None,
        (200, b"<html>"),
        (200, {"choices": []}),
        (200, []),
    ],
    ids=["rate limit", "server error", "hang", "trickle", "cut connection", "html", "no choices", "list"],
)
def test_a_passing_fault_is_retried(server, fault):
    server.script = [fault, GOOD]
    vlm = connect(server, vlm_timeout_s=1)
    assert count(vlm) == 3 and len(server.requests) == 2 and vlm.usage.calls == 1


@pytest.mark.parametrize(
    ("fault", "requests", "advice"),
    [
        (refusal(401, "Incorrect API key provided: sk-secret"), 1, "OPENAI_API_KEY"),
        ((400, [{"error": {"message": "API key not valid"}}]), 1, "OPENAI_API_KEY"),
        (refusal(404, "model not found"), 1, "--vlm-model"),
        (refusal(500, "image input is not supported - hint: provide the mmproj"), 1, "takes no pictures"),
        (refusal(500, "broken"), 4, "after 4 attempts"),
    ],
)
def test_a_lasting_fault_is_named_without_the_key(server, caplog, fault, requests, advice):
    server.script = [fault]
    with pytest.raises(VlmError, match=advice) as error:
        count(connect(server, vlm_api_key="sk-secret"))
    assert server.keys == ["Bearer sk-secret"] * requests and "sk-secret" not in str(error.value) + caplog.text


def test_a_closed_port_is_named():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        url = f"http://me:pw@127.0.0.1:{unused.getsockname()[1]}/v1?key=hush"
        with pytest.raises(VlmError, match="cannot be reached") as error:
            count(Vlm.connect(load_settings(vlm_model="m", vlm_url=url, vlm_retries=0)))
    assert "pw" not in str(error.value) and "hush" not in str(error.value)


@pytest.mark.parametrize(
    "text", ['```json\n{"count": 3}\n```', 'Sure {ok}: {"count": "3"} Bye.', '<think>{"count": 1}</think>{"count": 3}']
)
def test_wrapped_json_needs_no_repair(text):
    assert parse(text, Count).count == 3


@given(st.text('{}[]":,0123count -e.\\'))
def test_any_reply_parses_or_is_refused_in_words(text):
    try:
        assert isinstance(parse(text, Count).count, int)
    except ValueError as error:
        assert str(error)


@pytest.mark.parametrize(
    ("bad", "told"),
    [("", "empty"), ('{"count": "many"}', "count: "), ('{"count": ', "incomplete"), ("I cannot.", "no JSON")],
)
def test_a_bad_reply_is_sent_back_once_with_the_reason(server, bad, told):
    server.script = [completion(bad), GOOD, completion(bad)]
    assert count(connect(server)) == 3 and told in server.requests[1]["messages"][-1]["content"]
    with pytest.raises(ReplyError, match=told):
        count(connect(server), prompt="Another")
    assert len(server.requests) == 4


def test_a_thinking_model_that_ran_out_gets_more_tokens(server):
    server.script = [completion("", finish="length"), GOOD]
    assert count(connect(server)) == 3 and server.requests[1]["max_tokens"] > 4 * server.requests[0]["max_tokens"]


def test_what_a_server_turns_down_is_left_out_from_then_on(server):
    def fussy(request, handler):
        if "max_tokens" in request:
            return refusal(400, "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.")
        if len(parts(request, "image_url")) > 2:
            return refusal(400, "At most 2 image(s) may be provided in one request.")
        return refusal(400, "response_format is not supported") if "response_format" in request else GOOD

    server.script = [fussy]
    vlm = connect(server)
    assert count(vlm, pictures=7) == 3 and len(server.requests) == 4
    assert (
        count(vlm, pictures=9) == 3 and len(server.requests) == 5 and "tiled" in parts(server.requests[-1], "text")[0]
    )


def test_a_rerun_is_free_even_after_a_repair(server):
    server.script = [completion("?"), GOOD]
    count(connect(server))
    again = connect(server)
    assert count(again) == 3 and len(server.requests) == 2 and (again.usage.calls, again.usage.cached) == (0, 1)
    again.structured("How many?", [PICTURE + 1], Count)
    assert len(server.requests) == 3


@pytest.mark.parametrize("usage", [{"usage": {"prompt_tokens": 900, "completion_tokens": 7}}, {}])
def test_the_budget_stops_the_run_with_or_without_reported_usage(server, usage):
    server.script = [completion({"count": 3}, **usage)]
    vlm = connect(server, vlm_budget_tokens=2000)
    with pytest.raises(BudgetError, match="--vlm-budget-tokens"):
        for i in range(5):
            count(vlm, prompt=str(i))
    assert len(server.requests) == 2 and vlm.usage.estimated == (not usage)
    assert not usage or (vlm.usage.input_tokens, vlm.usage.output_tokens) == (1800, 14)


def test_a_key_and_url_in_the_environment_name_no_model(server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-secret")
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    settings = load_settings()
    assert Vlm.connect(settings).is_small and (settings.chosen_planner, settings.chosen_labeller) == (
        "coverage",
        "embedding",
    )
    monkeypatch.setenv("AGENT3D_VLM_MODEL", "scripted")
    server.script = [GOOD]
    assert count(Vlm.connect(load_settings())) == 3 and load_settings().chosen_planner == "vlm"


def test_a_users_prompt_replaces_the_shipped_one(tmp_path):
    vlm = Vlm.connect(load_settings(prompts=tmp_path))
    (tmp_path / "repair.txt").write_text("Again: {{ problem }}", encoding="utf-8-sig")
    assert vlm.prompt("repair", problem="{{ 1 + 1 }}") == "Again: {{ 1 + 1 }}"
    (tmp_path / "repair.txt").write_text("{{ porblem }}")
    with pytest.raises(InputError, match="porblem"):
        vlm.prompt("repair", problem="")
