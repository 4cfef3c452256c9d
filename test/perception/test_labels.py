import pytest

from agent3d_ros import InputError
from agent3d_ros.perception.labels import Label, LabelSet, label_named, load_labels


@pytest.mark.parametrize(
    "content", ["sofa\ncafé table\n", "\ufeffsofa\r\ncafé table\r\n\r\n", '# mine\n "sofa",\ncafé\xa0table;;\nSofa\n']
)
def test_a_label_list_reads_the_same_however_it_was_saved(tmp_path, content):
    (tmp_path / "l.csv").write_bytes(content.encode())
    sofa, table = load_labels(str(tmp_path / "l.csv")).labels
    assert (sofa.name, sofa.also, table.name) == ("sofa", ("couch",), "café table")


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("l.txt", b"sofa\nbed, desk", "line 2"),
        ("l.txt", b"\n", "between 1"),
        ("l.txt", b"caf\xe9", "UTF-8"),
        ("l.yaml", b"- a\n- {name: b, hight: 2}", "label 2: hight"),
    ],
)
def test_a_bad_label_list_is_named(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=message):
        load_labels(str(tmp_path / name))


def test_mentions_take_plurals_other_names_and_the_longest_match():
    labels = load_labels("indoor")
    text = "Are the Couches, bookshelves or boxes by a coffee table in the bedroom?"
    assert [labels.names[i] for *_, i in labels.mentions(text.lower())] == ["sofa", "bookshelf", "box", "coffee table"]


def test_a_labels_own_name_wins_over_a_synonym_of_another():
    labels = LabelSet((Label(name="chair", also=("stool", "seat")), Label(name="stool", also=("seat",))))
    assert [labels.index_of(name) for name in ("Stool", "seat", "sofa")] == [1, 0, None]


def test_a_models_name_is_tidied_and_a_sentence_is_none():
    assert label_named("red_mug!").name == "red mug"
    assert [label_named(text) for text in ("I cannot tell what it is", "42", "")] == [None] * 3
