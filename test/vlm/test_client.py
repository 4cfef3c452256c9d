import json
import socket
import threading
import time
from types import SimpleNamespace
from urllib.parse import unquote

import numpy as np
import pytest
from pydantic import BaseModel

from agent3d_ros import InputError, load_settings
from agent3d_ros.core.errors import BudgetError, ReplyError, VlmError
from agent3d_ros.core.files.locations import cache_folder
from agent3d_ros.vlm import endpoint
from agent3d_ros.vlm.client import Vlm
from support.server import completion, parts, refusal

PICTURE = np.zeros((48, 64, 3), np.uint8)


class Count(BaseModel):
    count: int


GOOD = completion({"count": 3})


@pytest.fixture(autouse=True)
def waits(monkeypatch):
    """The pauses between attempts, noted and not sat out."""
    monkeypatch.setattr(endpoint, "time", SimpleNamespace(sleep=(noted := []).append))
    return noted


def with_headers(reply, headers):
    def send(request, handler):
        handler.send_response(reply[0])
        for name, value in headers.items():
            handler.send_header(name, value)
        handler.end_headers()
        handler.wfile.write(json.dumps(reply[1]).encode())

    return send


def connect(server, **options):
    return Vlm.connect(load_settings(vlm_model="scripted", vlm_url=server.url, **options))


def count(vlm, pictures=1, prompt="How many?"):
    return vlm.structured(prompt, [PICTURE] * pictures, Count).count


def hang(request, handler):
    time.sleep(60)


def trickle(request, handler):
    handler.send_response(200)
    handler.end_headers()
    for _ in range(2000):
        handler.wfile.write(b" ")
        time.sleep(0.03)
    handler.wfile.write(json.dumps(completion({"count": 99})[1]).encode())


def test_the_request_is_small_and_its_schema_strict(server):
    server.script = [GOOD]
    assert count(connect(server)) == 3
    (request,) = server.requests
    assert set(request) == {"model", "messages", "max_tokens", "temperature", "response_format"}
    assert request["temperature"] == 0
    assert parts(request, "image_url")[0]["url"].startswith("data:image/jpeg;base64,")
    schema = request["response_format"]["json_schema"]
    assert schema["strict"]
    assert schema["schema"]["required"] == ["count"]
    assert schema["schema"]["additionalProperties"] is False


@pytest.mark.parametrize(
    "fault",
    [
        refusal(429, "slow down"),
        refusal(503, "loading"),
        lambda *_: None,
        (200, b"<html>"),
        (200, {"choices": []}),
        (200, []),
        with_headers(GOOD, {"Content-Length": "9999"}),
        (200, b"[" * 100_000),
    ],
    ids=[
        "rate limit",
        "server error",
        "cut connection",
        "html",
        "no choices",
        "list",
        "cut body",
        "deep",
    ],
)
def test_a_passing_fault_is_retried(server, fault):
    server.script = [fault, GOOD]
    vlm = connect(server)
    assert count(vlm) == 3
    assert len(server.requests) == 2
    assert vlm.usage.calls == 1


@pytest.mark.parametrize("fault", [hang, trickle])
def test_a_server_that_is_too_slow_is_asked_again(server, monkeypatch, caplog, fault):
    has_arrived = threading.Event()
    server.script = [lambda request, handler: has_arrived.set() or fault(request, handler), GOOD]
    vlm = connect(server, vlm_timeout_s=0.2)

    def become_patient(seconds):
        """So that the second attempt cannot time out on a loaded machine."""
        assert has_arrived.wait(60)
        vars(vlm.model).update(vars(connect(server).model))

    monkeypatch.setattr(endpoint.time, "sleep", become_patient)
    assert count(vlm) == 3
    assert "gave no answer in 0.2 s" in caplog.text
    assert len(server.requests) == 2
    assert vlm.usage.calls == 1


@pytest.mark.parametrize(
    ("fault", "requests", "advice"),
    [
        (refusal(401, "Incorrect API key provided: sk-secret"), 1, "OPENAI_API_KEY"),
        ((400, [{"error": {"message": "API key not valid"}}]), 1, "OPENAI_API_KEY"),
        (refusal(404, "model not found"), 1, "--vlm-model"),
        (refusal(500, "image input is not supported - hint: provide the mmproj"), 1, "takes no pictures"),
        (refusal(500, "this model is missing data required for image input"), 1, "takes no pictures"),
        (refusal(400, "At most 0 image(s) may be provided in one prompt."), 1, "takes no pictures"),
        (refusal(400, "m is not a multimodal model"), 1, "takes no pictures"),
        (refusal(400, "Invalid content type. image_url is only supported by certain models."), 1, "takes no pictures"),
        (refusal(404, "No endpoints found that support image input"), 1, "takes no pictures"),
        (refusal(400, "request (9000 tokens) exceeds the available context size"), 2, "context length"),
        (refusal(400, "prompt is too long: 210000 tokens > 200000 maximum"), 2, "context length"),
        (refusal(400, "The input token count (9) exceeds the maximum number of tokens allowed"), 2, "context length"),
        ((429, {"error": {"code": "insufficient_quota"}}), 1, "quota"),
        (with_headers((429, [{"error": {"details": [{"retryDelay": "52758s"}]}}]), {}), 1, "again later"),
        (refusal(429, "slow down"), 4, "again later"),
        ((200, {"error": {"message": "upstream is down for sk-secret"}}), 4, "upstream is down"),
        (refusal(500, "broken"), 4, "after 4 attempts"),
    ],
)
def test_a_lasting_fault_is_named_without_the_key(server, caplog, fault, requests, advice):
    server.script = [fault]
    with pytest.raises(VlmError, match=advice) as error:
        count(connect(server, vlm_api_key="sk-secret"), pictures=3)
    assert server.keys == ["Bearer sk-secret"] * requests
    assert "sk-secret" not in str(error.value) + caplog.text


@pytest.mark.parametrize("status", [200, 401])
def test_an_echo_of_the_request_shows_no_secret_of_the_url(server, caplog, status):
    def echo(request, handler):
        said = f"{handler.headers['Authorization']} {handler.path} {unquote(handler.path)}"
        return completion(said) if status == 200 else refusal(status, said)

    server.script = [echo]
    url = server.url.replace("//", "//me:open%20sesame@") + "?key=long%2Fquery%2Bsecret"
    vlm = Vlm.connect(settings := load_settings(vlm_model="m", vlm_url=url))
    try:
        shown = vlm.text("Hello")
    except VlmError as error:
        shown = str(error)
    assert "Basic ***" in shown
    shown += f"{caplog.text} {vlm.transcript} {settings!r} {settings.public()}"
    assert [word for word in (server.keys[0].split()[1].rstrip("="), "sesame", "query") if word in shown] == []


@pytest.mark.parametrize(
    ("body", "headers", "expected"),
    [
        ({}, {"Retry-After": "7"}, [7, 7, 7]),
        ([{"error": {"message": "x" * 900, "details": [{"retryDelay": "41s"}]}}], {}, [41, 41, 41]),
        ({"error": {"message": "Please try again in 1.5s."}}, {}, [1.5, 1.5, 1.5]),
        ({}, {}, [10, 20, 40]),
    ],
)
def test_a_rate_limit_is_waited_out_for_as_long_as_it_says_or_else_a_minute(server, waits, body, headers, expected):
    server.script = [*[with_headers((429, body), headers)] * 3, GOOD]
    assert count(connect(server)) == 3
    assert waits == expected


def test_a_closed_port_is_named():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        url = f"http://me:pw@127.0.0.1:{unused.getsockname()[1]}/v1?key=hush"
        with pytest.raises(VlmError, match="cannot be reached") as error:
            count(Vlm.connect(load_settings(vlm_model="m", vlm_url=url, vlm_retries=0)))
    assert "pw" not in str(error.value)
    assert "hush" not in str(error.value)


@pytest.mark.parametrize(
    ("bad", "told"),
    [
        ("", "empty"),
        ('<think>{"count": 1}', "empty"),
        ('{"count": "many"}', "count: "),
        ('{"count": ', "incomplete"),
        ("I cannot.", "no JSON"),
    ],
)
def test_a_bad_reply_is_sent_back_once_with_the_reason(server, bad, told):
    server.script = [completion(bad), GOOD, completion(bad)]
    assert count(connect(server)) == 3
    assert told in server.requests[1]["messages"][-1]["content"]
    with pytest.raises(ReplyError, match=told):
        count(connect(server), prompt="Another")
    assert len(server.requests) == 4


def thinker(request, handler):
    return GOOD if request.get("max_tokens", 9000) > 4000 else completion('maybe {"count": 1}, or', finish="length")


def test_a_thinking_model_makes_one_false_start_and_its_draft_is_no_answer(server):
    server.script = [thinker]
    vlm = connect(server)
    assert [count(vlm, prompt=prompt) for prompt in "abc"] == [3, 3, 3]
    assert len(server.requests) == 4
    assert count(connect(server), prompt="c") == 3
    assert len(server.requests) == 4


def test_more_tokens_than_the_context_has_are_asked_for_as_all_that_is_left(server):
    too_many = refusal(400, "'max_tokens' or 'max_completion_tokens' is too large: 9000.")
    server.script = [thinker, too_many, thinker]
    assert count(connect(server)) == 3
    assert set(server.requests[-1]) == {"model", "messages", "temperature", "response_format"}


def test_cut_off_prose_is_asked_for_again_and_finished_json_is_not(server):
    server.script = [completion('{"count": 3}' + "\n" * 99, finish="length")]
    assert count(connect(server)) == 3
    assert len(server.requests) == 1
    server.script = [completion("The room has", finish="length"), completion("The room has a sofa \ud83d")]
    assert connect(server).text("Describe") == "The room has a sofa ?"


@pytest.mark.parametrize(
    "reply",
    [
        (200, {"choices": [{"message": {"content": None, "refusal": "I cannot help."}, "finish_reason": "stop"}]}),
        (200, {"choices": [{"finish_reason": "content_filter: PROHIBITED_CONTENT"}]}),
        (400, {"error": {"code": "content_filter"}}),
    ],
)
def test_a_refusal_is_neither_an_answer_nor_kept(server, reply):
    server.script = [reply]
    with pytest.raises(ReplyError, match=r"declined|content filter"):
        connect(server).text("Describe")
    server.script = [completion("A room.")]
    assert len(server.requests) <= 2
    assert connect(server).text("Describe") == "A room."


@pytest.mark.parametrize(
    ("usage", "tokens"),
    [
        ({"prompt_tokens": 10, "completion_tokens": 5, "total_tokens": 315}, 305),
        ({"prompt_tokens": "n/a"}, 4),
        ([1], 4),
    ],
)
def test_thinking_is_counted_and_odd_usage_costs_no_second_call(server, usage, tokens):
    server.script = [completion({"count": 3}, usage=usage)]
    assert count(vlm := connect(server)) == 3
    assert len(server.requests) == 1
    assert vlm.usage.output_tokens == tokens


def test_a_paid_reply_outlives_a_cache_that_cannot_be_written(server, tmp_path, monkeypatch, caplog):
    (tmp_path / "file").touch()
    monkeypatch.setenv("AGENT3D_CACHE", str(tmp_path / "file"))
    server.script, vlm = [GOOD], connect(server)
    assert count(vlm) == count(vlm, prompt="Again") == 3
    assert caplog.text.count("AGENT3D_CACHE") == 1


@pytest.mark.parametrize("damage", [b"", b"[]", b'{"reply": 3}'])
def test_a_damaged_cache_entry_is_replaced(server, damage):
    server.script = [GOOD]
    count(connect(server))
    next(cache_folder("replies").iterdir()).write_bytes(damage)
    assert count(connect(server)) == count(connect(server)) == 3
    assert len(server.requests) == 2


def test_what_a_server_turns_down_is_left_out_from_then_on(server):
    def fussy(request, handler):
        if "max_tokens" in request:
            return refusal(400, "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.")
        if len(parts(request, "image_url")) > 2:
            return refusal(400, "At most 2 image(s) may be provided in one request.")
        return refusal(400, "response_format is not supported") if "response_format" in request else GOOD

    server.script = [fussy]
    vlm = connect(server, vlm_api_key="x")  # the usual dummy key must not hide the x in max_tokens
    assert count(vlm, pictures=7) == 3
    assert len(server.requests) == 4
    assert count(vlm, pictures=9) == 3
    assert len(server.requests) == 5
    assert "tiled" in parts(server.requests[-1], "text")[0]


@pytest.mark.parametrize(
    "said", ["Multiple images are not supported", "this model only supports one image while more were requested"]
)
def test_a_model_that_takes_one_picture_is_not_taken_for_blind(server, said):
    server.script = [lambda request, _: GOOD if len(parts(request, "image_url")) == 1 else refusal(500, said)]
    assert count(connect(server), pictures=3) == 3
    assert len(server.requests) == 2


def test_a_rerun_is_free_even_after_a_repair(server):
    server.script = [completion("?"), GOOD]
    count(connect(server))
    again = connect(server)
    assert count(again) == 3
    assert len(server.requests) == 2
    assert (again.usage.calls, again.usage.cached) == (0, 1)
    again.structured("How many?", [PICTURE + 1], Count)
    assert len(server.requests) == 3


@pytest.mark.parametrize("usage", [{"usage": {"prompt_tokens": 900, "completion_tokens": 7}}, {}])
def test_the_budget_stops_the_run_with_or_without_reported_usage(server, usage):
    server.script = [completion({"count": 3}, **usage)]
    vlm = connect(server, vlm_budget_tokens=2000)
    with pytest.raises(BudgetError, match="--vlm-budget-tokens"):
        for i in range(5):
            count(vlm, prompt=str(i))
    assert len(server.requests) == 2
    assert vlm.usage.estimated == (not usage)
    assert not usage or (vlm.usage.input_tokens, vlm.usage.output_tokens) == (1800, 14)


def test_a_key_and_url_in_the_environment_name_no_model(server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-secret")
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    settings = load_settings()
    assert Vlm.connect(settings).is_small
    assert (settings.chosen_planner, settings.chosen_labeller) == (
        "coverage",
        "embedding",
    )
    monkeypatch.setenv("AGENT3D_VLM_MODEL", "scripted")
    server.script = [GOOD]
    assert count(Vlm.connect(load_settings())) == 3
    assert load_settings().chosen_planner == "vlm"


def test_a_users_prompt_replaces_the_shipped_one(tmp_path):
    vlm = Vlm.connect(load_settings(prompts=tmp_path))
    (tmp_path / "repair.txt").write_text("Again: {{ problem }}", encoding="utf-8-sig")
    assert vlm.prompt("repair", problem="{{ 1 + 1 }}") == "Again: {{ 1 + 1 }}"
    (tmp_path / "repair.txt").write_text("{{ porblem }}")
    with pytest.raises(InputError, match="porblem"):
        vlm.prompt("repair", problem="")


def test_a_400_for_running_out_of_tokens_is_a_cut_off_reply(server):
    said = "Could not finish the message because max_tokens or model output limit was reached."
    server.script = [refusal(400, said), completion("Done.")]
    assert Vlm.connect(load_settings(vlm_model="m", vlm_url=server.url)).text("Think.", max_tokens=50) == "Done."
    assert [request["max_tokens"] for request in server.requests] == [50, 8050]


def test_a_model_that_fixes_its_temperature_is_sent_none_from_then_on(server):
    fixed = refusal(400, "Unsupported value: 'temperature' does not support 0.3 with this model.")
    server.script = [lambda request, _: fixed if "temperature" in request else GOOD]
    vlm = connect(server, vlm_temperature=0.3)
    assert count(vlm) == count(vlm, prompt="Again") == 3
    assert [request.get("temperature") for request in server.requests] == [0.3, None, None]


def test_a_request_of_too_many_bytes_gets_fewer_pictures(server):
    too_large = refusal(400, "Request payload size exceeds the limit: 20971520 bytes.")
    server.script = [lambda request, _: too_large if len(parts(request, "image_url")) > 2 else GOOD]
    assert count(connect(server), pictures=4) == 3


@pytest.mark.parametrize(("fingerprint", "sent"), [("fp_ollama", [8, 4, 2]), ("other", [8])])
def test_pictures_that_are_dropped_in_silence_show_in_the_count_of_tokens(server, caplog, fingerprint, sent):
    def with_room_for_two(request, _):
        pictures = len(parts(request, "image_url"))
        usage = {"prompt_tokens": 30 + (500 * pictures if pictures <= 2 else 0), "completion_tokens": 5}
        return completion({"count": 3}, usage=usage, system_fingerprint=fingerprint)

    server.script = [with_room_for_two]
    vlm = connect(server)
    vlm.structured("How many?", [np.zeros((480, 640, 3), np.uint8)] * 8, Count)
    assert [len(parts(request, "image_url")) for request in server.requests] == sent
    assert caplog.text.count("OLLAMA_CONTEXT_LENGTH") == 1
    assert vlm.usage.output_tokens == 5 * len(sent)
