"""Label lists and questions as people save them."""

import json

import pytest

from agent3d_ros import InputError
from agent3d_ros.evaluation.truth.question_files import read_entries
from agent3d_ros.perception.labels import load_labels

NAMES = ["café table", '27" monitor', "no"]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        (".txt", 'cafe\u0301 table\r27" monitor  # the big one\rno\r'),
        (".txt", '1. café table\n2) 27" monitor\n- no'),
        (".csv", '\ufeffsep=;\r\nLabel;\r\n"café table";""\r\n"27"" monitor";\r\nno;\r\n;\r\n'),
        (".yaml", '- café table\n- 27" monitor\n- no'.encode("utf-16")),
        (".json", json.dumps(NAMES, indent=1)),
    ],
)
def test_labels_read_the_same_however_they_were_saved(saved, name, content):
    assert load_labels(str(saved(name, content))).names == NAMES


@pytest.mark.parametrize(
    ("name", "content"),
    [
        (".txt", b"sofa\ncaf\xe9"),
        (".txt", "sofa\n---"),
        (".txt", "sofa\nb\u200bed"),
        (".csv", 'sofa\n"two\nlines"'),
        (".csv", "sofa\n7\tbed"),
        (".yaml", "- sofa\n- {name: bed, height: [2, 1]}"),
        (".yaml", "- sofa\n- {name: bed, span: .nan}"),
        (".yaml", "- sofa\n- {name: bed, name: cot}"),
    ],
)
def test_a_bad_label_is_named_by_its_line(saved, name, content):
    with pytest.raises(InputError, match="line 2"):
        load_labels(str(saved(name, content)))


def test_a_first_line_that_may_be_no_label_is_pointed_out(saved, caplog):
    assert load_labels(str(saved(".csv", "Our things\n\nsofa\nbed"))).names[0] == "Our things"
    assert load_labels(str(saved(".csv", "name\nsofa"))).names == ["sofa"]
    assert "'Our things' is taken to be a label" in caplog.text
    assert "'name' is taken to be a heading" in caplog.text


QUESTIONS = '[{"scene_id": "a", "question": "Où est-il ?", "answers": ["on the desk", "2"]}]'


@pytest.mark.parametrize(
    "content",
    [QUESTIONS.encode("utf-8-sig"), QUESTIONS.encode("utf-16"), QUESTIONS.replace("e d", "e\xa0d").replace('"2"', "2")],
)
def test_questions_read_the_same_however_they_were_saved(saved, content):
    (entry,) = read_entries(saved(".json", content))["a"]
    assert (entry.question, entry.answers) == ("Où est-il ?", ["on the desk", "2"])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (QUESTIONS.replace('"answers"', '"Answer"'), "entry 1: 'Answer' should be 'answers'"),
        (QUESTIONS.replace('"answers"', '"question"'), "'question' twice"),
        (QUESTIONS.replace("}]", "},\n]"), r"line \d"),
        (QUESTIONS.encode("cp1252"), "line 1: this is not UTF-8"),
        ("[" * 100_000, "must be JSON"),
    ],
    ids=["misspelt", "twice", "comma", "cp1252", "deep"],
)
def test_a_bad_question_file_is_named(saved, content, message):
    with pytest.raises(InputError, match=message):
        read_entries(saved(".json", content))
