import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent3d_ros import Reasoner, load_map
from agent3d_ros.evaluation.flat_questions import generate_questions
from agent3d_ros.language.grounding import Grounding
from agent3d_ros.language.measuring import measure, place
from agent3d_ros.language.mentions import shorten
from agent3d_ros.sources.demo.flat import generate_flat
from support.flats import relabelled
from support.server import completion, parts, prompt_of


@pytest.mark.parametrize(
    ("question", "answer"),
    [
        ("How many chairs are there?", "5"),
        ("Count the couches.", "1"),
        ("what's the number of BOOKSHELVES in the flat", "2"),
        ("How many chairs are around the table?", "4"),
        ("How many lamps are on the nightstand?", "1"),
        ("How many pianos are there?", "0"),
        ("Is there a fridge?", "yes"),
        ("Do you see any bicycles?", "no"),
        ("Is there a microwave on the bed?", "no"),
        ("Is there a giraffe?", "no"),
        ("What is closest to the tv?", "tv stand"),
        ("Which is nearer to the bed, the toilet or the wardrobe?", "wardrobe"),
        ("Which is farther from the bed, the printer or the sofa?", "printer"),
        ("How tall is the refrigerator?", r"1\.[78]\d m"),
        ("How big is the bed?", r"2\.[01]\d × 1\.[56]\d × \d\.\d\d m"),
        ("How far is the piano from the bed?", "not seen"),
        ("What colour is the elephant?", "not seen"),
        ("Where is the bicycle?", "not seen"),
        ("Where is the printer?", "on top of cabinet"),
        ("Where is the clock?", "on wall"),
        ("What is on the tv stand?", "tv"),
        ("What is the monitor standing on?", "desk"),
        ("What hangs above the sofa?", "picture"),
        ("What is to the left of the stove?", "refrigerator"),
        ("The refrigerator is to the left of what?", "stove"),
    ],
)
def test_the_map_answers_with_no_model(true_map, question, answer):
    reasoner = Reasoner(true_map)
    (said,) = reasoner.ask(question)
    assert re.fullmatch(answer, said.answer)
    assert reasoner.vlm.usage.calls == 0
    assert bool(said.objects and said.views) or said.answer in ("0", "no", "not seen")


def test_generated_questions_are_right_when_the_map_is(true_map):
    questions = generate_questions(generate_flat(0), 0)
    answers = Reasoner(true_map).ask([question.text for question in questions])
    assert len(questions) > 30
    assert [(q, a) for q, a in zip(questions, answers, strict=True) if not q.accepts(a.answer)] == []


@pytest.mark.parametrize(
    "question",
    [
        "How many red chairs are there?",
        "How many chairs are in the kitchen?",
        "How many drawers does the dresser have?",
        "What kind of room is this?",
    ],
)
def test_what_the_map_cannot_measure_is_left_to_the_pictures(true_map, question):
    assert measure(question, Grounding(true_map)) is None


WORDS = "how many far is the a what where nearest to from on left of between chair bed wall , big there".split()


@given(st.lists(st.sampled_from(WORDS), max_size=9))
def test_any_string_of_words_gets_an_answer_with_real_evidence_or_none(true_map, words):
    ground = Grounding(true_map)
    for answer in filter(None, (measure(" ".join(words), ground), place(" ".join(words), ground))):
        assert answer.answer
        assert set(answer.objects) <= {thing.id for thing in true_map.objects}


@pytest.mark.parametrize(
    ("reply", "short"),
    [
        ("The chair is dark blue.", "dark blue"),
        ("There are three. Also", "3"),
        ("About 1.5 m.", "about 1.5 m"),
        ("Yes.", "yes"),
    ],
)
def test_a_sentence_becomes_a_short_answer(reply, short):
    assert shorten(reply) == short


def test_the_local_model_reads_colours_off_crops(demo_folder):
    built = load_map(demo_folder)
    sofa, plant = Reasoner(built).ask(["What colour is the sofa?", "What color is the plant?"])
    assert (sofa.answer, plant.answer) == ("red", "green")
    assert [thing.label for thing in built.objects if thing.id in sofa.objects] == ["sofa"]
    assert sofa.views


def answers(*entries):
    return completion(
        {"answers": [{"number": i, "objects": [], "sure": True} | entry for i, entry in enumerate(entries, 1)]}
    )


def test_a_large_model_gets_the_object_list_and_only_what_the_map_cannot_measure(large, server, ids):
    server.script = [answers({"answer": "white", "objects": [ids["printer"]]}, {"answer": "plastic"})]
    color, count, material = large().ask(
        ["What colour is the printer?", "How many beds?", "What is the printer made of?"]
    )
    (request,) = server.requests
    assert (color.answer, count.answer, material.answer) == (
        "white",
        "1",
        "plastic",
    )
    assert color.objects == material.objects == (ids["printer"],)
    assert re.search(rf"^{ids['printer']}: printer at .* on cabinet \d+.*in corner$", prompt_of(request), re.M)
    assert "beds" not in prompt_of(request)
    assert len(parts(request, "image_url")) == 1 + len(color.views) <= 4


def test_an_invented_object_or_a_missing_answer_is_repaired(large, server, ids):
    for bad in (answers({"answer": "red", "objects": [9999]}), answers()):
        server.script = [bad, answers({"answer": "red", "objects": [ids["sofa"]]})]
        assert large(vlm_cache=False).ask("What colour is the sofa?")[0].objects == (ids["sofa"],)
    assert len(server.requests) == 4


def test_an_unsure_answer_gets_one_further_look(large, server):
    server.script = [answers({"answer": "grey", "sure": False}), answers({"answer": "red", "sure": False})]
    assert large().ask("What colour is the sofa?")[0].answer == "red"
    first, second = server.requests
    assert "new side" in prompt_of(second)
    assert parts(second, "image_url")[-1] not in parts(first, "image_url")


def test_paper_mode_sends_every_view_and_the_questions_and_nothing_else(large, server, true_map):
    server.script = [answers({"answer": "7"}, {"answer": "pink"})]
    said = large(mode="paper").ask(["How many beds?", "What colour is the elephant?"])
    (request,) = server.requests
    assert [a.answer for a in said] == ["7", "pink"]
    assert len(parts(request, "image_url")) == len(said[0].views) == len(true_map.observations)
    assert "printer" not in prompt_of(request)


def test_a_word_stands_for_the_labels_that_end_in_it_but_not_in_its_letters(true_map):
    ground = Grounding(true_map)
    for text, labels in (("the tub", {"bathtub"}), ("the hair", set())):
        sentence = ground.read(text)
        assert {thing.label for thing in ground.subject(sentence.nouns[0], sentence).objects} == labels


def test_a_neighbour_is_the_furniture_and_not_what_lies_in_it(true_map):
    shelf = next(thing for thing in true_map.objects if thing.label == "bookshelf" and thing.center[0] > 6)
    x, y, z = (true_map.points - shelf.center).T
    own, beside = true_map.point_instances == shelf.id, true_map.next_id
    # Its middle becomes books, and the floor around it a rug.
    books, rug = own & (abs(z) < 0.3 * shelf.size[2]), (x**2 + y**2 < 0.8) & (true_map.points[:, 2] < 0.02) & ~own
    label, instance = true_map.point_labels.copy(), true_map.point_instances.copy()
    for number, (part, name) in enumerate(((books, "books"), (rug, "rug"))):
        label[part], instance[part] = true_map.labels.index(name), beside + number
    views = {thing.id: thing.views for thing in true_map.objects}
    ground = Grounding(relabelled(true_map, label, instance, [views.get(i, ()) for i in range(beside + 2)]))
    above = [thing.label for thing in ground.relations.related("above", ground.map.objects[-1])]
    assert "bookshelf" in above
    assert "books" not in above
