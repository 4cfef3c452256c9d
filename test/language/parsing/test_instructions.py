import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agent3d_ros import InputError
from agent3d_ros.language.parsing.destinations import rooms_named
from agent3d_ros.language.parsing.instructions import kind_of_step, read_instruction, read_request
from agent3d_ros.language.parsing.orders import NotUnderstood
from support.instructions import ASKER


def brief(steps):
    def words(step):
        place = step.place
        rooms = "".join("@!"[c.negated] + c.others[0].head.text for c in rooms_named(place.phrase)) if place else ""
        return f"{step.skill or step.kind} {place.phrase.head.text if place else ''}{rooms}".strip()

    return "; ".join(map(words, steps))


@pytest.mark.parametrize(
    ("instruction", "steps"),
    [
        ("Don't go to the printer", "keep_away printer"),
        ("Don’t go to the printer; go to the bed.", "keep_away printer; go_to bed"),
        ("find the trash can in the study and come back", "search trash can@study; return"),
        ("Go to the bed after you have been to the sofa", "go_to sofa; go_to bed"),
        ("After visiting the sofa, go to the bed", "go_to sofa; go_to bed"),
        ("Before you come back, visit the sofa and the bed", "go_to sofa; go_to bed; return"),
        ("Visit the sofa before the bed", "go_to sofa; go_to bed"),
        ("Go to the bed and the desk, but first the stove.", "go_to stove; go_to bed; go_to desk"),
        ("Go to the bed, but go to the stove first.", "go_to stove; go_to bed"),
        ("Go to the stove first, then the bed", "go_to stove; go_to bed"),
        ("Go to the bedroom via the study", "go_to study; go_to bedroom"),
        ("On your way to the bed, stop at the sofa", "go_to sofa; go_to bed"),
        ("Stop at the sofa on your way to the bed", "go_to sofa; go_to bed"),
        ("1) go to the stove\r\n2) printer\r\n3) back to start\r\n", "go_to stove; go_to printer; return"),
        ("go to the kitchen, no wait, the study", "go_to study"),
        (
            "Go to the desk without entering the study or the bathroom",
            "keep_away study; keep_away bathroom; go_to desk",
        ),
        ("Go to the study, then to the bed without going through the study", "go_to study; keep_away study; go_to bed"),
        ("Go to a lamp, not the one in the bedroom", "go_to lamp!bedroom"),
        ("Go to the monitor, not the tv", "go_to monitor"),
        ("Don't go to the kitchen, go to the study and come back", "keep_away kitchen; go_to study; return"),
        ("Never enter the kitchen, but find the cup", "keep_away kitchen; search cup"),
        ("Avoid the rug and go to the bed", "keep_away rug; go_to bed"),
        ("Go to the kitchen, then stay out of it and go to the bed", "go_to kitchen; keep_away kitchen; go_to bed"),
        ("Go to the kitchen. The bedroom too.", "go_to kitchen; go_to bedroom"),
        ("- go to the bed\n- avoid the rug", "keep_away rug; go_to bed"),
        ("Would you mind going to the kitchen?", "go_to kitchen"),
        ("Find the cup, but don't pick it up", "search cup"),
        ("Pick up the cup from the desk", "search desk; search cup; pick cup"),
        ("In the kitchen, find the sink", "search sink@kitchen"),
        ("Go to the kitchen sink", "go_to sink@kitchen"),
        ("Bring me a cup from the study", "search cup@study; pick cup@study; return; give cup@study"),
        ("Pick up the bowl and put it in the sink", "search bowl; pick bowl; go_to sink; place bowl"),
        ("Check whether the laptop is on the desk", "go_to desk; look desk"),
        ("chekc if teh stove is on, then the fridge is off limits", "keep_away fridge; go_to stove; look stove"),
        ("Go to the study's trash can and back", "go_to trash can@study; return"),
        ("Go to the sink. I mean the one in the bathroom.", "go_to sink@bathroom"),
        ("Don't get close to the tv while you look for the cup", "keep_away tv; search cup"),
        ("See whether the printer has paper in it", "go_to printer; look printer"),
        ("Check whether I left the fridge door open", "go_to fridge; look fridge"),
        ("Go to object 12", "go_to object 12"),
        ("Find the teddy bear", "search teddy bear"),
        ("Can you come to the kitchen", "go_to kitchen"),
        ("Could I have a photo of the sofa?", "go_to sofa; photo sofa"),
        ("Go and stand by the sofa", "go_to sofa"),
        ("Check whether the kitchen sink is full", "go_to sink@kitchen; look sink@kitchen"),
        ("Go to the sofa, wait a minute and return", "go_to sofa; wait; return"),
    ],
)
def test_an_instruction_becomes_typed_steps_in_the_order_that_is_meant(instruction, steps):
    assert brief(read_instruction(instruction, ASKER)) == steps


@pytest.mark.parametrize(
    ("instruction", "part"),
    [
        ("Go to the kitchen and juggle three plates", "juggle three plates"),
        ("Go to the sofa unless somebody sits on it", "Go to the sofa"),
        ("Go to the sofa at 7 pm", "at 7 pm"),
        ("Go to the sofa slowly", "slowly"),
        ("The baby is asleep. Go to the sofa.", "the baby is asleep"),
        ("Go to the left", "the left"),
        ("Don't go to the bed before you have been to the sofa", "sofa"),
        ("Go to the bed, and keep away from the bed", "go to the bed"),
        ("Pick it up", "pick it up"),
        ("Geh in die Küche", "in die küche"),
        ("please", "please"),
    ],
)
def test_what_is_not_wholly_understood_is_refused_with_the_part(instruction, part):
    with pytest.raises(NotUnderstood, match=f"^'[^']*{part}[^']*' is not understood"):
        read_instruction(instruction, ASKER)


def test_the_users_own_skill_is_a_verb():
    with pytest.raises(NotUnderstood):
        read_instruction("dust the desk", ASKER)
    assert brief(read_instruction("dust the desk", ASKER, ["dust"])) == "go_to desk; dust desk"


WORDS = "go to the sofa bed kitchen don't not never and then or but first , . after before it in avoid find one".split()


@pytest.mark.slow
@settings(max_examples=60, derandomize=True, deadline=None)
@given(
    st.lists(st.sampled_from(WORDS), max_size=6), st.sampled_from(["Don't go to", "Never go near", "Stay away from"])
)
def test_no_words_after_a_ban_send_the_robot_there_and_none_crash_the_reader(words, ban):
    try:
        steps = read_instruction(f"{ban} the printer {' '.join(words)}", ASKER)
    except InputError:
        return
    assert all(each.kind == "keep_away" for each in steps if each.place and each.place.phrase.head.text == "printer")


@pytest.mark.parametrize("first", ["Check the stove is off", "Wait 5 seconds", "Take a photo", "Go to the sofa"])
def test_each_of_several_bans_holds_from_the_first_step(first):
    steps = read_instruction(f"{first}, then go to the sink, but keep out of the bedroom and the study", ASKER)
    assert brief(steps[:2]) == "keep_away bedroom; keep_away study"


def test_the_step_that_puts_a_thing_down_does_not_name_where_it_came_from():
    steps = read_instruction("Take the cup from the study to the kitchen", ASKER)
    assert [step.text for step in steps[-2:]] == ["go to the kitchen", "place the cup"]


def test_a_request_to_find_keeps_its_bans_and_its_room_and_is_never_turned_round():
    assert brief(read_request("the bed, but avoid the rug", ASKER)) == "keep_away rug; go_to bed"
    assert brief(read_request("show me that nice old lamp in the study", ASKER)) == "search lamp@study"
    for request in ("Don't go to the printer", "anything except the printer", "the printer is not wanted"):
        with pytest.raises(InputError):
            read_request(request, ASKER)


def test_a_plans_step_gets_its_kind_from_its_verb():
    texts = ["Walk to the desk", "look for a cup", "Check the stove", "avoid the rug", "come back", "pick up the cup"]
    assert list(map(kind_of_step, texts)) == ["go_to", "search", "look", "keep_away", "return", "skill"]
