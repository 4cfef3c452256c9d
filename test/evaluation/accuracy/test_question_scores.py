import json
from collections import Counter

import pytest

from agent3d_ros.evaluation.accuracy.flat_questions import FlatQuestion, generate_questions
from agent3d_ros.evaluation.truth.flat_facts import Fact
from agent3d_ros.language.answers.answer import Answer, CannotTell
from agent3d_ros.sources.demo.flat import generate_flat
from support.commands import run, run_json
from support.measures import let_the_local_model_say

QUICK = ("--views", 4, "--preset", "fast")
SOFA = {"id": 7, "label": "couch", "center": [2.5, 0.45, 0.45], "size": [2.16, 0.9, 0.9]}
ELSEWHERE = {"id": 8, "label": "couch", "center": [1, 3, 2], "size": [0.2, 0.2, 0.2]}


@pytest.mark.parametrize(
    ("truth", "said", "verdict"),
    [
        ("no", "no, there is 1", "right"),
        ("no", "nothing", "wrong"),
        (2.0, "2.1 m", "right"),
        (2.0, "2.4 m", "wrong"),
        (("cup", "lamp"), "lamp, cup", "right"),
        (("cup", "lamp"), "lamp", "wrong"),
        (("cup",), "lamp, cup", "wrong"),
        ("yes", None, "declined"),
        (None, None, "right"),
        (None, "3", "wrong"),
    ],
)
def test_an_answer_is_right_declined_or_wrong(truth, said, verdict):
    answer = Answer("?", said, basis="measured") if said else CannotTell("why").answer_to("?")
    assert FlatQuestion("kind", "?", Fact({}, truth, 0.3), False).verdict(answer) == verdict


@pytest.mark.parametrize("seed", range(3))
def test_a_third_of_the_wordings_is_held_out_and_no_one_answer_wins(seed):
    questions = generate_questions(generate_flat(seed), seed)
    truths = Counter(question.fact.truth for question in questions)
    assert sum(question.is_held_out for question in questions) / len(questions) == pytest.approx(1 / 3, abs=0.03)
    assert truths["yes"] == pytest.approx(truths["no"], rel=0.2)
    assert truths[None] > 10
    assert max(truths.values()) < 0.25 * len(questions)


def test_on_a_flat_that_was_mapped_by_its_truth_most_answers_are_right(tmp_path, mapped_flat, monkeypatch):
    let_the_local_model_say(monkeypatch, "unknown")
    rows = run_json("eval", "flats", "--count", 1, "-o", tmp_path)["rows"]
    whole = rows["all"]
    assert whole["questions"] == rows["development wordings"]["questions"] + rows["held-out wordings"]["questions"]
    assert whole["right"] + whole["declined"] + whole["wrong"] == pytest.approx(100)
    assert whole["right"] > 85
    assert whole["wrong"] < 3
    assert rows["held-out wordings"]["right"] > 75
    assert min(row["right"] for row in rows.values()) > 40


@pytest.mark.slow
def test_on_a_flat_that_was_hardly_seen_more_is_declined_than_wrong(tmp_path, true_demo, monkeypatch, small_renders):
    let_the_local_model_say(monkeypatch, "unknown")
    rows = run_json("eval", "flats", "--count", 1, "-o", tmp_path, *QUICK)["rows"]
    assert rows["all"]["declined"] > 3 * rows["all"]["wrong"]
    assert rows["exists"]["right"] > 0


@pytest.fixture
def references(tmp_path, room_ply):
    def arguments(phrases):
        (tmp_path / "boxes.json").write_text(json.dumps([SOFA, ELSEWHERE]))
        (tmp_path / "phrases.json").write_text(json.dumps(phrases), encoding="utf-8-sig")
        return "eval", "references", tmp_path / "phrases.json", room_ply, "--boxes", tmp_path / "boxes.json", *QUICK

    return arguments


@pytest.mark.slow
def test_a_phrase_is_located_only_in_its_own_box(references, true_room, small_renders):
    result = run_json(*references([{"phrase": "the sofa", "object": 7}, {"phrase": "the sofa", "object": 8}]))
    assert [row["located"] for row in result["phrases"]] == [True, False]
    assert (result["summary"]["located"], result["summary"]["found_but_wrong"]) == (50, 50)
    assert (result["summary"]["sure"], result["summary"]["sure_but_wrong"]) == (100, 50)
    assert "sofa" not in result["absent_but_found"]
    assert result["summary"]["absent_things"] > 50


@pytest.mark.parametrize(
    ("phrases", "cause"),
    [
        ([], "no phrase"),
        ([{"phrase": " ", "object": 7}], "entry 1, phrase"),
        ([{"phrase": "the sofa"}], "entry 1, object"),
        ([{"phrase": "the sofa", "object": 9}], "object 9"),
    ],
)
def test_a_bad_file_of_phrases_is_refused_with_the_cause(references, phrases, cause):
    assert cause in run(*references(phrases), expect=2).stderr
