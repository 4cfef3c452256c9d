"""Settings, label lists and questions as people save them. Poses are in sources/test_pose_files.py."""

import json

import pytest

from agent3d_ros import InputError, load_settings
from agent3d_ros.app.batch.jobs import run_jobs
from agent3d_ros.evaluation.question_files import read_entries
from agent3d_ros.perception.labels import load_labels, shipped_labels


@pytest.fixture
def saved(tmp_path):
    def save(name, content):
        (path := tmp_path / f"mes réglages {name}").write_bytes(
            content if isinstance(content, bytes) else content.encode()
        )
        return path

    return save


SETTINGS = "views: 12\nroom: 1.10\nvlm_cache: false\nfrom_s: 30\nintrinsics: 525,525,319.5,239.5\n"


@pytest.mark.parametrize(
    "content",
    [
        SETTINGS,
        SETTINGS.replace("\n", "\r\n").encode("utf-8-sig"),
        SETTINGS.encode("utf-16"),
        "---\nviews: 012\nroom: '1.10'\nvlm-cache: no\nfrom: 3e1\nseed:\nintrinsics: [525, 525, 319.5, 239.5]",
    ],
)
def test_settings_read_the_same_however_they_were_saved(saved, content):
    assert load_settings(saved(".yaml", content)).model_dump(exclude_defaults=True) == {
        "views": 12,
        "room": "1.10",
        "vlm_cache": False,
        "from_s": 30,
        "intrinsics": "525,525,319.5,239.5",
    }


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("veiws: 3", "Did you mean 'views'"),
        ("veiws:", "Did you mean 'views'"),
        ("vlm_model: other", "twice"),
        ("vlm-model: other", "twice"),
        ("views: yes", "cannot be 'yes'"),
        ("max_depth_m: 4,5", "cannot be '4,5'"),
        ("intrinsics: 0,0,320,240", "fx,fy,cx,cy"),
        ("\tviews: 3", "no tabs"),
        ('labels: "C:\\Users\\me\\labels.txt"', "single quotes"),
        ('vlm_api_key: "sk-secret', "YAML"),
        ("/**: {ros__parameters: {views: 3}}", "params_file"),
        (b"room: caf\xe9", "UTF-8"),
    ],
)
def test_a_bad_setting_is_named_by_its_line(saved, line, message):
    path = saved(".yaml", b"vlm_model: m\n" + (line if isinstance(line, bytes) else line.encode()))
    with pytest.raises(InputError, match=f"réglages .yaml, line 2.*{message}") as error:
        load_settings(path)
    assert "sk-secret" not in str(error.value)


@pytest.mark.parametrize("url", ["http://[::1/v1", "http://127.0.0.1:port/v1"])
def test_a_malformed_url_is_bad_input(url):
    with pytest.raises(InputError, match="--vlm-url"):
        load_settings(vlm_model="m", vlm_url=url)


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


def test_jobs_get_a_shipped_set_by_name_and_a_file_by_its_whole_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "own").mkdir()
    for name in (*shipped_labels(), "own/indoor"):
        (tmp_path / name).write_text("sofa")
        given = run_jobs({"job": lambda settings: settings.labels}, load_settings(labels=name)).results["job"]
        assert given == (name if name in shipped_labels() else str(tmp_path / name))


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
