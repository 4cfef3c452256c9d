import numpy as np

from agent3d_ros.vlm.messages import Call, Message
from agent3d_ros.vlm.wire_format import count_pictures, decode_reply, encode_messages

PICTURE = np.zeros((24, 32, 3), np.uint8)


def test_past_the_limit_all_pictures_are_tiled_into_the_last_message_that_has_any():
    messages = [Message("user", "a", [PICTURE] * 3), Message("user", "b", [PICTURE] * 2), Message("user", "c")]
    assert [count_pictures([entry]) for entry in encode_messages(messages, 5)] == [3, 2, 0]
    assert [count_pictures([entry]) for entry in encode_messages(messages, 2)] == [0, 2, 0]


def test_a_call_with_no_id_gets_one_and_goes_back_with_its_signature():
    sent = {"function": {"name": "count", "arguments": {"what": "chair"}}, "extra_content": {"signature": "s"}}
    (call,) = decode_reply({"choices": [{"message": {"tool_calls": [sent]}}]}, [Message("user", "a")]).calls
    assert call == Call("call_1_0", "count", '{"what": "chair"}', {"extra_content": {"signature": "s"}})
    asked, result = encode_messages([Message("assistant", "", calls=[call]), Message("tool", "3", calls=[call])], 0)
    assert asked["content"] is None
    assert asked["tool_calls"][0]["extra_content"] == {"signature": "s"}
    assert result == {"role": "tool", "content": "3", "tool_call_id": "call_1_0"}
