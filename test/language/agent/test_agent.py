import json
import threading
import time

import pytest

from support.server import completion, final, parts, prompt_of, refusal, results_in, tool_calls


def pictures_in(request):
    contents = (message["content"] for message in request["messages"] if isinstance(message["content"], list))
    return [part["image_url"]["url"] for content in contents for part in content if "image_url" in part]


def test_every_question_reaches_the_model_which_may_overrule_the_map(large, server, ids):
    server.script = [tool_calls(("look", {"place": ids["bed"]})), final("2", "seen", [ids["bed"]])]
    (said,) = large().ask("How many beds are there?")
    first, second = server.requests
    assert (said.answer, said.basis, said.objects) == ("2", "seen", (ids["bed"],))
    assert '"answer": "1"' in prompt_of(first)
    assert {"find", "count", "relate", "compare", "measure", "route", "history", "look"} < {
        tool["function"]["name"] for tool in first["tools"]
    }
    assert len(pictures_in(second)) == len(pictures_in(first)) + 2
    assert [message["role"] for message in second["messages"]] == ["user", "assistant", "tool", "assistant", "user"]
    assert second["messages"][2]["tool_call_id"] == "call_0"
    assert said.views


def test_the_tools_give_what_the_map_measures(large, server, ids):
    calls = (
        ("count", {"what": "chair", "relation": "next to", "anchor": "table", "negated": True, "room": None}),
        ("compare", {"places": ["wardrobe", ids["refrigerator"]], "by": "height"}),
        ("measure", {"place": "bed", "to": "toilet"}),
        ("route", {"start": "bed", "goal": "toilet"}),
        ("relate", {"place": "desk"}),
        ("history", {"object": ids["bed"]}),
        ("locate", {"phrase": "a giraffe"}),
        ("rooms", {}),
    )
    server.script = [tool_calls(*calls), final("eins")]
    (said,) = large().ask("Wie viele Stühle stehen nicht am Tisch?")
    count, order, straight, drive, around, past, giraffe, layout = results_in(server.requests[1])
    assert (said.answer, said.basis) == ("eins", "measured")
    assert "Stühle" in prompt_of(server.requests[0])
    assert (count["least"], count["most"]) == (1, 1)
    assert [entry["title"] for entry in order["order"]] == ["refrigerator", "wardrobe"]
    assert straight["distance"] == pytest.approx(4.7, abs=0.2)
    assert drive["length_m"] > straight["distance"]
    assert f"monitor {ids['monitor']}" in around["on it"]
    assert not any(sighting["last"] for sighting in past["sightings"])
    assert not giraffe["found"]
    assert len(layout["rooms"]) == 5


def test_a_new_view_is_no_stored_photo(large, server, ids):
    server.script = [tool_calls(("look", {"place": "sofa"}), ("look", {"place": "sofa", "new_view": True})), final("x")]
    large().ask("What is behind the sofa?")
    *stored, drawn = pictures_in(server.requests[1])
    assert drawn not in stored


@pytest.mark.parametrize(
    ("call", "complaint"),
    [
        (("teleport", {}), "no tool 'teleport'"),
        (("find", {"colour": "red"}), "find takes: what"),
        (("measure", {"place": "chair"}), "more than one"),
        (("route", {"goal": "sofa", "width_m": -1}), "width"),
        (("answer", {"text": "red", "basis": "seen", "objects": [9999]}), "9999"),
        (("propose_edit", {"action": "remove", "target": 1}), "no tool 'propose_edit'"),
    ],
)
def test_a_bad_call_is_explained_to_the_model(large, server, call, complaint):
    server.script = [tool_calls(call), final("red", "seen")]
    assert large().ask("What colour is the sofa?")[0].answer == "red"
    assert complaint in results_in(server.requests[1])[0]["error"]


def test_a_model_that_never_ends_is_stopped_and_one_may_decline(large, server):
    server.script = [tool_calls(("rooms", {}))]
    (endless,) = large(agent_steps=3).ask("Is there a mug?")
    assert (len(server.requests), endless.basis) == (3, "unknown")
    assert "last turn" in json.dumps(server.requests[-1]["messages"][-1])
    server.script = [final("no price shows", "unknown")]
    assert large().ask("What did it cost?")[0].answer == "can't tell: no price shows"


def test_an_answer_is_not_called_measured_if_nothing_was(large, server):
    server.script = [final("oak", "measured")]
    assert large().ask("Quel bois est-ce ?")[0].basis == "seen"


@pytest.mark.parametrize("first", [refusal(400, "This model does not support tools"), completion("Let me think.")])
def test_a_server_with_no_tool_calls_gets_them_as_json(large, server, first):
    server.script = [
        first,
        completion('```json\n{"tool": "count", "arguments": {"what": "chair"}}\n```'),
        completion({"tool": "answer", "arguments": {"text": "5", "basis": "measured"}}),
    ]
    assert large().ask("¿Cuántas sillas hay?")[0].answer == "5"
    last = server.requests[-1]
    roles = [message["role"] for message in last["messages"]]
    assert "tools" not in last
    assert roles == ["user", "assistant"] * (len(roles) // 2) + ["user"]
    assert '"least": 5' in json.dumps(last["messages"][-1]).replace('\\"', '"')


def test_questions_run_side_by_side_under_the_cap(large, server):
    """No reply is given before three requests are open, so fewer at a time would never end."""
    three_open = threading.Barrier(3, timeout=60)
    open_now = set()
    counts = []

    def echo(request, _):
        question = prompt_of(request).split("Person: ")[1].split("?")[0]
        open_now.add(question)
        counts.append(len(open_now))
        three_open.wait()
        time.sleep(0.1)  # for a request beyond the cap to arrive
        open_now.remove(question)
        return final(question)

    server.script = [echo]
    questions = [f"Frage {number}?" for number in range(9)]
    assert [f"{said.answer}?" for said in large(vlm_concurrency=3).ask(questions)] == questions
    assert max(counts) == 3


def test_a_models_edit_waits_for_the_persons_yes(large, server, ids):
    """A sign in a picture, or a name, may have put it up to it."""
    server.script = [tool_calls(("propose_edit", {"action": "remove", "target": ids["sofa"]})), final("Hello.")]
    reasoner = large(vlm_cache=False)
    assert reasoner.chat("What does the sign say?").answer.startswith("Shall I remove the sofa")
    reasoner.chat("Hello")
    reasoner.chat("yes")
    assert ids["sofa"] in {thing.id for thing in reasoner.map.objects}
    server.script = [tool_calls(("propose_edit", {"action": "name", "target": ids["sofa"], "text": "Thron"}))]
    reasoner.chat("Nenne das Sofa Thron")
    assert reasoner.chat("yes").answer.startswith("Done")
    assert [thing.id for thing in reasoner.map.objects if thing.name == "Thron"] == [ids["sofa"]]


def test_paper_mode_sends_every_view_and_the_questions_and_nothing_else(large, server, true_map):
    server.script = [completion({"answers": [{"number": 1, "answer": "7"}, {"number": 2, "answer": "pink"}]})]
    said = large(mode="paper").ask(["How many beds?", "What colour is the elephant?"])
    (request,) = server.requests
    assert [(a.answer, a.basis) for a in said] == [("7", "seen"), ("pink", "seen")]
    assert len(parts(request, "image_url")) == len(said[0].views) == len(true_map.observations)
    assert "printer" not in prompt_of(request)
