"""From a question's text to a typed one. It gives one only if the grammar accounts for every word."""

import re
from dataclasses import replace
from typing import Any

from agent3d_ros.language.answers.answer import CannotTell
from agent3d_ros.language.parsing.lattice import MARKS, Lattice
from agent3d_ros.language.parsing.lexicon import Lexeme, Lexicon
from agent3d_ros.language.parsing.phrases import amount_of, condition_of, conditions_in, phrases_in
from agent3d_ros.language.parsing.syntax import Node, NoParse, parse
from agent3d_ros.language.parsing.tokens import Token, signed
from agent3d_ros.language.query import ANY_THING, Amount, Condition, Phrase, Question

MAX_WORDS = 70
ROLES = ("owner", "anchor", "pivot", "goal", "options", "ranking", "amount", "rival")
_PRESUPPOSING = ("where", "listing", "aspect", "size")  # these forms assume that what they name exists
_WAYS = ("distance", "reach", "directions")
# The forms of question in which each mark may stand.
_USES: dict[str, tuple[str, ...]] = dict.fromkeys(("TRAVEL", "REACH", "AUXILIARY"), _WAYS)
_USES |= {"STRAIGHT": ("distance",), "SINCE": ("changes",)}
_USES["UNIT"] = ("distance", "size", "margin", "statement", "count", "listing")
_DENIAL = re.compile(r"\b(?:that|thinking|say) (?:(?:i|we) (?:do|have) not (?:have|own|got)|there (?:is|are) not) a")
# A remark with such a word may narrow the question down.
_NARROWING = re.compile(
    r"\b(?:only|except|exclud\w+|includ\w+|ignor\w+|count\w*|mean|meant|ones|the (?:\w+ )*one|apart|other|interested|"
    r"care|matters?|"
    r"talking|asking (?:about|only)|referring|(?:up|down)stairs|(?:last|since) \w+day|ago|yesterday|last (?:week|"
    r"month|year|night)|suppos\w+|imagin\w+|pretend\w*|assum\w+)\b"
)


def read_question(text: str, lexicon: Lexicon) -> Question:
    """Raises CannotTell."""
    if len(text.split()) > MAX_WORDS:
        raise CannotTell("the question is too long. Ask one thing at a time")
    lattice = Lattice(text, lexicon, "asked")
    unknown = [edge.token for edges in lattice.edges for edge in edges if edge.type == "WORD"]
    try:
        tree = parse(lattice)
    except NoParse:
        raise CannotTell(complaint(unknown)) from None
    question = question_in(tree)
    marks = {each.type: each.token for leaf in tree.leaves() for each in leaf.passed if each.type in MARKS}
    is_adrift = "AUXILIARY" in marks and not marks.keys() & {"TRAVEL", "REACH"} and question.form != "directions"
    if is_adrift or any(question.form not in _USES[mark] for mark in marks):
        raise CannotTell(complaint(unknown))
    sums = {edge.type: edge.token for edges in lattice.edges for edge in edges if edge.type == "SUM"}
    asides = [leaf for leaf in tree.leaves() if leaf.type == "ASIDE"]
    if _DENIAL.search(lattice.said(0, len(lattice.words))) and question.form == "statement":
        question = replace(question, phrases=(replace(question.phrases[0], determiner="NO"),))
    return _after_asides(replace(question, words=question.words | marks | sums), asides, tree)


def complaint(tokens: list[Token]) -> str:
    unknown = [token.text for token in tokens if token.type == "WORD"]
    what = f"the map knows nothing of '{unknown[0]}'" if unknown else "the wording is not understood"
    return f"{what}. Ask in simple English about things, rooms, sizes or distances, or name a model with --vlm-model"


def question_in(tree: Node) -> Question:
    *leads, own = tree.branches()
    question = _question(own)
    return _led(question, leads[0]) if leads else question


def _after_asides(question: Question, asides: list[Lexeme], tree: Node) -> Question:
    """A remark is set aside, unless it says what "it" or "there" is, or may say which things are meant."""
    lattice = tree.lattice
    named = [edge for aside in asides for edge in lattice.named(aside.start, aside.stop)]
    own = {leaf.type for leaf in tree.leaves()}
    says_there = any(edge.token.text.endswith(("here", "there")) for leaf in tree.leaves() for edge in leaf.passed)
    is_open = question.form in ("count", "listing", "statement", "either", "changes") and not own & {"ROOM", "HOME"}
    rooms = [edge for edge in named if edge.type == "ROOM"]
    is_placed = any(each.is_definite and not each.is_many for each in question.phrases) or "REL" in own
    if doubt := next(filter(None, (_NARROWING.search(aside.token.text) for aside in asides)), None):
        raise CannotTell(f"it is not clear how '{doubt.string}' bears on the question. Ask the question alone")
    is_of_room = any(leaf.type == "IT" and str(leaf) == "there" for leaf in tree.leaves())
    meant = rooms if is_of_room and rooms else [edge for edge in named if edge not in rooms] or rooms
    if "IT" in own and len({edge.token.text for edge in meant}) == 1:
        is_known = lattice.words[meant[0].start - 1] in ("the", "my", "our") or question.form in ("where", "which_room")
        if is_known and (is_of_room or len(named) == 1):
            return with_topic(question, Phrase(meant[0].token, "THE"))
    if (named and own & {"IT", "ONE"}) or (rooms and (says_there or (is_open and not is_placed))):
        raise CannotTell("it is not clear which thing or room is meant. Name it in the question")
    return question


def with_topic(question: Question, topic: Phrase) -> Question:
    """With `topic` for each "it"."""
    return question.with_phrases(lambda each: topic.that(*each.conditions) if each.head.type == "IT" else each)


def _question(tree: Node) -> Question:
    roles = {each.rule: _role(each) for each in tree.branches(*ROLES)}
    question = Question(tree.rule, phrases_in(tree), tuple(conditions_in(tree)), tree.words, roles)
    words = question.words
    first = question.phrases[0] if question.phrases else None
    is_how_much = "HOWMANY" in words and words["HOWMANY"].text.startswith("how much") and question.form == "count"
    if is_how_much and first and (first.determiner or first.head.type != "THING"):  # "how much is the sofa?"
        raise CannotTell(complaint([first.head]))
    if question.form == "count" and "OR" in words and first:  # "are there two chairs or four?"
        return replace(question, phrases=(replace(first, amount=None),))
    is_of_rooms = all(each.head.type == "ROOM" and not each.is_many for each in question.phrases)
    if question.form == "count" and "COMETO" in words and is_of_rooms:  # two rooms add up to their area, and not to 2
        area = {"DIMENSION": Token("DIMENSION", "area", "area"), "SUM": words["COMETO"]}
        return replace(question, form="size", words=words | area)
    if question.form == "enough" and first:
        if not (first.head.type == "THING" and first.head.value.labels & {"chair", "cup", "bed", "desk"}):
            raise CannotTell("it is not clear how many are enough. Ask how many there are")
        numbers = {edge.token.value for own in tree.lattice.edges for edge in own if _is_a_number(edge)}
        if len(numbers) != 1:
            raise CannotTell("it is not clear how many are enough. Say for how many people")
        needed = replace(first, amount=Amount(">=", numbers.pop()))
        return replace(question, form="statement", phrases=(needed,))
    if question.form == "passage" and first:
        return Question("statement", (first,), (Condition("REL", "next to", question.phrases[1:]),))
    if (
        "LIST" in words
        and first
        and first.head.type in ("ROOM", "HOME")
        and not (first.is_many or first.all_conditions)
    ):
        return replace(question, phrases=(ANY_THING.that(Condition("REL", "in", (first,))),))  # "list the kitchen"
    if question.form == "which_room" and first and first.determiner == "NO":
        lacking = Condition("HAVE", None, (first,), negated=True)
        return Question("listing", (Phrase(words["ROOMS"]),), (lacking,))
    if question.form == "listing" and first and first.head == Token("IT", None, "thing"):  # "what is that on the desk?"
        return replace(question, phrases=(ANY_THING.that(*first.conditions),)) if question.conditions else question
    if question.form == "looks":  # the unread words can only narrow down which thing is meant
        return replace(question, form="aspect")
    if question.form == "aspect" and first and not first.determiner and (first.is_many or "EXISTS" in words):
        question = replace(question, form="listing") if words["ASPECT"].value == "type" else question
    if question.form == "state" and first:
        return replace(question, phrases=(first.that(*question.conditions),), conditions=())
    if question.form in _PRESUPPOSING:
        phrases = tuple(map(_presupposed, question.phrases))
        return replace(question, phrases=phrases, conditions=_presupposing(question.conditions))
    if question.form == "exceeds":
        return _as_statement(question)
    is_name = question.form == "statement" and first and not (question.is_claim or first.conditions)
    if first and is_name and any(trait.test in ("SIZER", "NEAREST") for trait in first.traits):
        return replace(question, form="listing")  # "biggest room?"
    is_named_set = question.form == "statement" and first and first.determiner == "THE" and first.is_many
    if first and is_named_set and not question.is_claim and any(each.test == "HAVE" for each in first.conditions):
        return replace(question, form="listing")  # "give me the rooms with windows"
    return question


def _is_a_number(edge: Lexeme) -> bool:
    return edge.type == "NUMBER" and edge.token.value > 1


def _presupposing(conditions: tuple[Condition, ...]) -> tuple[Condition, ...]:
    """Whoever asks what is "next to a tall cabinet" assumes that there is one, as with "the tall cabinet"."""

    def definite(other: Phrase) -> Phrase:
        is_described = other.determiner == "A" and other.traits and not other.head.is_plural
        return _presupposed(replace(other, determiner="THE") if is_described else other)

    return tuple(
        replace(each, others=tuple(map(definite, each.others))) if each.test == "REL" and not each.negated else each
        for each in conditions
    )


def _presupposed(phrase: Phrase) -> Phrase:
    return replace(phrase, conditions=_presupposing(phrase.conditions))


def _as_statement(exceeds: Question) -> Question:
    """To have a greater height than another thing is to be taller."""
    words = exceeds.words
    subject, other = exceeds.phrases
    sign = words["MORE"].value if "MORE" in words else signed(words["SIZER"].value)[0]
    comparison = ("+" if sign > 0 else "-") + words["DIMENSION"].value
    return Question("statement", (subject,), (Condition("THAN", comparison, (other,)),))


def _led(question: Question, lead: Node) -> Question:
    """The question with what leads up to it: where to look, where the asker is, or what "it" stands for."""
    if lead.rule == "origin":
        return replace(question, roles=question.roles | {"origin": phrases_in(lead)[0]})
    leading = conditions_in(lead)
    if lead.rule == "topic":
        (topic,) = phrases_in(lead)
        if question.form == "room_kind" and "IT" in question.words:  # "I need the cup. Which room should I go to?"
            return Question("which_room", (topic,))
        if (named := with_topic(question, replace(topic, determiner=topic.determiner or "THE"))) != question:
            return named
        is_whole = any(each.head.type == "THING" for each in question.phrases) and not topic.is_place
        if is_whole and "SEEKS" in lead.words and not topic.all_conditions:  # "I want a bath. Where is the towel?"
            return question
        if topic.head.type not in ("ROOM", "HOME"):
            raise CannotTell("it is not clear how the two parts belong together. Ask one thing at a time")
        leading = [Condition("REL", "in", (topic,))]
    if not question.phrases:
        return replace(question, conditions=(*question.conditions, *leading))
    placed = (replace(each, traits=(*each.traits, *leading)) for each in question.phrases)
    return replace(question, phrases=tuple(placed))


def _role(tree: Node) -> Any:
    if tree.rule == "amount":
        return amount_of(tree)
    if tree.rule in ("ranking", "rival"):
        return (conditions_in(tree) if tree.rule == "rival" else condition_of(tree))[0]
    return phrases_in(tree) if tree.rule == "options" else phrases_in(tree)[0]
