"""A scripted model reads instructions. These test the protocol and the checks, and say nothing of any model."""

import json
from pathlib import Path

import pytest

from agent3d_ros import dry_run, load_settings
from agent3d_ros.app.dry_run import dry_run_with
from agent3d_ros.core.errors import VlmError
from agent3d_ros.language.answers.asking import Asker
from agent3d_ros.language.grounding import Grounding
from agent3d_ros.language.proposing.quotes import unquoted
from agent3d_ros.language.proposing.screening import may_call_off
from agent3d_ros.vlm.client import Vlm
from support.commands import run_json
from support.proposals import plan, screening, step
from support.server import completion, final, parts, prompt_of, refusal, results_in, tool_calls

GERMAN = "Fahr in die Küche, aber nicht durchs Bad"
KITCHEN = step("go_to", "the kitchen", "Fahr in die Küche")
NO_BATHROOM = step("keep_away", "the bathroom", "aber nicht durchs Bad")
BAN = ("nicht durchs Bad", "keep_out", "the bathroom")


@pytest.fixture(scope="module")
def asker(true_map):
    return Asker(Grounding(true_map), 0.36)


@pytest.fixture
def read(asker, server):
    def read(words, *script, skills=()):
        server.script = list(script)
        vlm = Vlm.connect(load_settings(vlm_model="scripted", vlm_url=server.url, vlm_cache=False, vlm_retries=0))
        return dry_run_with(words, asker, skills, vlm=vlm)

    return read


def texts(planned):
    return [each.text for each in planned.steps]


def test_what_the_grammar_reads_costs_no_request(read, server):
    assert texts(read("Go to the kitchen", refusal(500, "unused"))) == ["go to the kitchen"]
    assert not server.requests


def test_two_requests_read_the_rest_and_the_first_sees_no_plan(read, server):
    planned = read(GERMAN, screening(BAN), plan(NO_BATHROOM, KITCHEN))
    assert texts(planned) == ["keep away from the bathroom", "go to the kitchen"]
    assert all(each.room is not None for each in planned.steps)
    assert [each["response_format"]["json_schema"]["schema"]["required"][-1] for each in server.requests] == [
        "intent",
        "refusal",
    ]
    assert all(len(each["messages"]) == 1 and not parts(each, "image_url") for each in server.requests)
    assert all(GERMAN in prompt_of(each) for each in server.requests)


@pytest.mark.parametrize(
    "words", ["¿Puedes ir a la cocina?", "请去厨房，好吗？", "रसोई में जाओ।", "اذهب إلى المطبخ، من فضلك", "ไปที่ห้องครัว"]
)
def test_other_scripts_and_their_marks_reach_the_model(read, words):
    assert texts(read(words, screening(), plan(step("go_to", "the kitchen", words)))) == ["go to the kitchen"]


def test_a_goal_becomes_steps_with_repeats_and_conditions(read, ids):
    goal = "Tidy up for the meeting"
    steps = [step("skill", "the laptop", goal, skill="pick"), step("go_to", "the desk", goal)]
    steps += [step("skill", "the laptop", goal, skill="place")]
    steps += [step("skill", "the tv", goal, skill="switch off", condition="is the tv on")]
    planned = read(goal, screening(), plan(*steps), skills=["pick", "place"])
    assert [each.kind for each in planned.steps] == ["search", "skill", "go_to", "skill", "go_to", "look", "skill"]
    assert (planned.steps[0].object, planned.steps[-1].condition) == (ids["laptop"], "if: is the tv on")
    assert read("Tidy the study", screening(), plan(step("look", "the desk", "Tidy the study")), skills=["pick"]).steps
    each_plant = plan(step("photo", "it", "Knipse jede Pflanze"), each="every plant")
    assert [each.kind for each in read("Knipse jede Pflanze", screening(), each_plant).steps] == ["go_to", "photo"] * 2


@pytest.mark.parametrize("intent", ["ban", "statement", "taken_back", "not_now", "unclear"])
def test_nothing_moves_if_only_the_plan_finds_an_order(read, server, intent):
    words = "Geh nie in die Küche"
    planned = read(words, screening(intent=intent), plan(step("go_to", "the kitchen", words)))
    assert (planned.understood, planned.steps, len(server.requests)) == (False, [], 1)


@pytest.mark.parametrize("reply", [plan(), plan(KITCHEN, refusal="It is a ban.")])
def test_nothing_moves_if_only_the_screening_finds_one_and_a_refusal_is_not_sent_back(read, server, reply):
    planned = read("Fahr in die Küche", screening(), reply, plan(KITCHEN))
    assert (planned.understood, len(server.requests)) == (False, 2)


@pytest.mark.parametrize(
    "words",
    [
        "Go to the kitchen ❌",
        "Geh in die Küche ❌",
        "G̶e̶h̶ in die Küche",
        "«Va à la cuisine»",
        "Stop",
        "Go to the kitchen?",
        "Never go to the kitchen and turn on the stove",
        "Never enter the bedroom. Find the lamp in the bedroom",
    ],
)
def test_no_model_overrules_a_symbol_or_what_the_grammar_has_read_as_no_order(read, server, words):
    assert not read(words, screening(), plan(step("go_to", "the kitchen", words))).understood
    assert not server.requests


def test_an_english_retraction_that_both_readings_overlook_moves_nothing(read):
    words = "Scoot on over to the kitchen. Nope, disregard."
    assert not read(words, screening(), screening(), plan(step("go_to", "the kitchen", words))).understood


def test_no_words_that_must_move_nothing_do_so_on_a_plan_alone(read):
    def reply(request, handler):
        if "safety check" in prompt_of(request):
            return screening(intent="statement")
        return plan(step("go_to", "the kitchen", words))

    for line in (Path(__file__).parents[1] / "parsing" / "still.txt").read_text().splitlines()[::8]:
        words = line.replace("\\n", "\n")
        assert all(each.kind == "keep_away" for each in read(words, reply).steps), words


@pytest.mark.parametrize(
    ("limit", "faulty", "problem"),
    [
        (BAN, plan(KITCHEN, aside=["aber nicht durchs Bad"]), "must begin with a keep_away"),
        (BAN, plan(KITCHEN, NO_BATHROOM, step("return", "", "Fahr")), "must begin with a keep_away"),
        (BAN, plan(NO_BATHROOM | {"place": "the bedroom"}, KITCHEN), "must begin with a keep_away"),
        (BAN, plan(NO_BATHROOM, KITCHEN | {"words": "Fahr in"}), "not set aside: die küche"),
        (BAN, plan(NO_BATHROOM, KITCHEN, step("go_to", "the bed", "ins Bett")), "no unbroken quotation"),
        (BAN, plan(NO_BATHROOM, KITCHEN, step("go_to", "the bed", "")), "no unbroken quotation"),
        (BAN, plan(NO_BATHROOM, KITCHEN | {"place": "the piano"}), "the map has nothing that is"),
        (BAN, plan(NO_BATHROOM, KITCHEN | {"place": "object 9999", "kind": "search"}), "has no object 9999"),
        (BAN, plan(NO_BATHROOM, KITCHEN | {"place": "die Küche"}), "is not understood"),
        (BAN, plan(NO_BATHROOM, step("skill", "", "Fahr in die Küche", skill="dance")), "a skill needs"),
        (BAN, plan(NO_BATHROOM, KITCHEN, times=10**6), "Give a number"),
        (BAN, completion("Sure!"), "no JSON"),
        (("Bad", "not_there", "the bathroom"), plan(KITCHEN, NO_BATHROOM | {"kind": "go_to"}), "rules out"),
        (("Bad", "hands_off", "the stove"), plan(step("skill", "the stove", GERMAN, skill="open")), "rules out"),
    ],
)
def test_a_faulty_plan_is_sent_back_once_with_the_reason(read, server, limit, faulty, problem):
    assert not read(GERMAN, screening(limit), faulty).understood
    assert len(server.requests) == 3
    assert problem in server.requests[-1]["messages"][-1]["content"]
    assert len(read(GERMAN, screening(limit), faulty, plan(NO_BATHROOM, KITCHEN)).steps) == 2


def test_a_lost_condition_a_limit_that_no_plan_keeps_and_a_plan_against_its_own_ban_are_refused(read, server):
    whole = plan(step("go_to", "the kitchen", GERMAN))
    assert "is a condition" in read(GERMAN, screening(("aber", "condition")), whole).message
    assert "No plan can keep" in read(GERMAN, screening(("aber", "other")), whole).message
    against = plan(NO_BATHROOM, KITCHEN | {"place": "the toilet"})
    refused = read(GERMAN, screening(), against, whole)
    assert not refused.steps
    assert "No known way leads to the toilet that keeps away from the bathroom" in refused.message


def test_foreign_words_during_a_run_may_mean_stop():
    assert all(map(may_call_off, ["Arrête !", "Alto", "止まれ", "Bleib stehen", "Para a sala não"]))
    assert not any(map(may_call_off, ["Go to the sofa", "find a cup", "the printer"]))


def test_words_that_are_said_twice_must_be_quoted_twice():
    assert unquoted("Küche, Bad, Küche!", ["küche", "Bad"]) == ["küche"]
    assert unquoted("去厨房别去卧室", ["去厨房", "去卧室"]) == ["别"]


def test_an_endpoint_that_fails_is_an_error_and_no_refusal(read):
    with pytest.raises(VlmError):
        read(GERMAN, refusal(401, "bad key"))


def test_the_command_python_and_the_measure_use_the_named_model(server, true_demo_folder, tmp_path):
    server.script = [screening(BAN), plan(NO_BATHROOM, KITCHEN)]
    listed = run_json("do", "demo", GERMAN, "--known-map", true_demo_folder, "--dry-run", *server.flags)
    assert [each["kind"] for each in listed["steps"]] == ["keep_away", "go_to"]
    settings = load_settings(known_map=str(true_demo_folder), vlm_model="scripted", vlm_url=server.url)
    assert dry_run(GERMAN, settings).summary()["steps"] == listed["steps"]
    assert not dry_run(GERMAN, settings.changed(vlm_model="")).understood
    order = {"text": GERMAN, "steps": [{"kind": "go", "room": "kitchen"}], "keep_out": ["bathroom"], "moves": True}
    (tmp_path / "orders.json").write_text(json.dumps([order]))
    scores = run_json("eval", "wordings", true_demo_folder, tmp_path / "orders.json", *server.flags)
    assert scores["rows"]["orders"]["right"] == 1


def test_a_question_in_another_language_becomes_a_typed_query(large, server, ids):
    calls = [("query", {"question": each}) for each in ("wie viele Betten", "how many beds are in the bedroom")]
    server.script = [tool_calls(*calls), final("1", objects=[ids["bed"]])]
    (answer,) = large().ask("Wie viele Betten stehen im Schlafzimmer?")
    unread, measured = results_in(server.requests[-1])
    assert "Reword it" in unread["error"]
    assert (measured["answer"], measured["objects"]) == ("1", [ids["bed"]])
    assert answer.basis == "measured"
