"""From tokens to a typed question. It gives one only if the grammar accounts for every token."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import lark

from agent3d_ros.language.answers.answer import CannotTell
from agent3d_ros.language.parsing.syntax import syntax_tree
from agent3d_ros.language.parsing.tokens import Token, signed

MAX_TOKENS = 40
MARKS = ("TRAVEL", "REACH", "STRAIGHT", "UNIT")  # these may stand anywhere, so the grammar does not see them
NOUNS = ("THING", "NAME", "WORD", "ANYTHING", "NOTHING", "ONE", "IT", "ME")
HEADS = (*NOUNS, "ROOM", "ROOMS", "HOME", "STOREYS", "DOORWAY")
ROLES = ("owner", "anchor", "pivot", "goal", "options", "ranking", "amount")
TESTS = ("condition", "site", "owning", "quality")
_PRESUPPOSING = ("where", "listing", "aspect", "size")  # these forms assume that what they name exists
# The forms of question in which each mark may stand.
_USES = {
    "TRAVEL": ("distance", "reach", "directions"),
    "REACH": ("distance", "reach", "directions"),
    "STRAIGHT": ("distance",),
    "UNIT": ("distance", "size", "statement", "count", "listing"),
}


@dataclass(frozen=True)
class Amount:
    comparison: str
    number: float


@dataclass(frozen=True)
class Condition:
    """`test` is the type of the token that it begins with, and `value` that token's value."""

    test: str
    value: Any = None
    others: tuple["Phrase", ...] = ()
    negated: bool = False
    amount: Amount | None = None


@dataclass(frozen=True)
class Phrase:
    """`traits` come from the words before the `head`, and `conditions` from those after it."""

    head: Token
    determiner: str = ""
    amount: Amount | None = None
    traits: tuple[Condition, ...] = ()
    conditions: tuple[Condition, ...] = ()

    @property
    def is_place(self) -> bool:
        return self.head.type in ("ROOM", "ROOMS", "HOME")

    @property
    def is_definite(self) -> bool:
        return self.determiner in ("THE", "THAT") or self.head.type in ("NAME", "IT", "ME")

    @property
    def all_conditions(self) -> tuple[Condition, ...]:
        return self.traits + self.conditions

    def that(self, *conditions: Condition) -> "Phrase":
        return replace(self, conditions=(*self.conditions, *conditions))


ANY_THING = Phrase(Token("ANYTHING", None, "thing"))


@dataclass(frozen=True)
class Question:
    """`form` is its rule in grammar.lark. `roles` are its phrases that have a rule of their own, such as a goal."""

    form: str
    phrases: tuple[Phrase, ...] = ()
    conditions: tuple[Condition, ...] = ()
    words: dict[str, Token] = field(default_factory=dict)
    roles: dict[str, Any] = field(default_factory=dict)

    @property
    def is_claim(self) -> bool:
        return "EXISTS" in self.words or (self.form == "statement" and bool(self.conditions))


def parse_any(readings: Sequence[Sequence[Token]]) -> Question:
    """The one question that the readings give. Raises CannotTell."""
    questions: list[Question] = []
    doubts = []
    for tokens in readings:
        try:
            questions.append(parse(tokens))
        except CannotTell as doubt:
            doubts.append(doubt)
    if not questions:
        raise doubts[0]
    if any(other != questions[0] for other in questions):
        if any(token.type == "WORD" for token in readings[0]):
            raise CannotTell(complaint(readings[0]))
        raise CannotTell("a word is misspelt, and may be one of several. Check the spelling")
    return questions[0]


def parse(tokens: Sequence[Token]) -> Question:
    """Raises CannotTell."""
    marks, rest = _marks_apart(tokens)
    if len(rest) > MAX_TOKENS:
        raise CannotTell("the question is too long. Ask one thing at a time")
    try:
        *leads, tree = syntax_tree(rest).children
    except lark.UnexpectedInput:
        raise CannotTell(complaint(tokens)) from None
    question = _question(tree)
    if leads:
        question = _led(question, leads[0])
    if any(question.form not in _USES[mark] for mark in marks):
        raise CannotTell(complaint(tokens))
    return replace(question, words=question.words | marks)


def _marks_apart(tokens: Sequence[Token]) -> tuple[dict[str, Token], list[Token]]:
    marks = {}
    rest: list[Token] = []
    for token in tokens:
        if token.type not in MARKS:
            rest.append(token)
            continue
        marks[token.type] = token
        if token.type == "UNIT" and rest and rest[-1].text == "in":
            rest.pop()
    return marks, rest


def complaint(tokens: Sequence[Token]) -> str:
    unknown = [token.text for token in tokens if token.type == "WORD"]
    what = f"the map knows nothing of '{unknown[0]}'" if unknown else "the wording is not understood"
    return f"{what}. Ask in simple English about things, rooms, sizes or distances, or name a model with --vlm-model"


def _words(tree: lark.Tree) -> dict[str, Token]:
    return {child.type: child.value for child in tree.children if isinstance(child, lark.Token)}


def _branches(tree: lark.Tree, *names: str) -> list[lark.Tree]:
    return [child for child in tree.children if isinstance(child, lark.Tree) and child.data in names]


def _phrases(tree: lark.Tree) -> tuple[Phrase, ...]:
    return tuple(map(_phrase, _branches(tree, "np")))


def _question(tree: lark.Tree) -> Question:
    roles = {str(each.data): _role(each) for each in _branches(tree, *ROLES)}
    question = Question(str(tree.data), _phrases(tree), tuple(_conditions(tree)), _words(tree), roles)
    if question.form in _PRESUPPOSING:
        phrases = tuple(map(_presupposed, question.phrases))
        return replace(question, phrases=phrases, conditions=_presupposing(question.conditions))
    if question.form == "exceeds":
        return _as_statement(question)
    if question.form == "statement" and not question.is_claim:
        (phrase,) = question.phrases
        if not phrase.conditions and any(trait.test in ("SIZER", "NEAREST") for trait in phrase.traits):
            return replace(question, form="listing")  # "biggest room?"
    return question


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


def _led(question: Question, lead: lark.Tree) -> Question:
    """The question with what leads up to it: where to look, where the asker is, or what "it" stands for."""
    if lead.data == "origin":
        return replace(question, roles=question.roles | {"origin": _phrases(lead)[0]})
    if lead.data == "topic":
        if [each.head.type for each in question.phrases].count("IT") != 1:
            raise CannotTell("it is not clear how the two parts belong together. Ask one thing at a time")
        topic = _phrases(lead)[0]
        named = (topic.that(*each.conditions) if each.head.type == "IT" else each for each in question.phrases)
        return replace(question, phrases=tuple(named))
    leading = _conditions(lead)
    if not question.phrases:
        return replace(question, conditions=(*question.conditions, *leading))
    placed = (replace(each, traits=(*each.traits, *leading)) for each in question.phrases)
    return replace(question, phrases=tuple(placed))


def _role(tree: lark.Tree) -> Any:
    if tree.data == "amount":
        return _amount(tree)
    if tree.data == "ranking":
        return _condition(tree)[0]
    return _phrases(tree) if tree.data == "options" else _phrases(tree)[0]


def _phrase(tree: lark.Tree) -> Phrase:
    tokens = [child.value for child in tree.children if isinstance(child, lark.Token)]
    head = next((token for token in tokens if token.type in HEADS), None)
    before = tokens[: tokens.index(head)] if head else tokens
    determiner = next((token.type for token in before if token.type in ("THE", "THAT", "A", "NO", "ALL")), "")
    amount = next(map(_amount, _branches(tree, "amount")), Amount(">", 1) if "SEVERAL" in _words(tree) else None)
    traits = [
        Condition(token.type, token.value or token.text, _phrases(tree) if token.type == "NEAREST" else ())
        for token in before
        if token.type in ("COLOR", "LOOK", "SIZER", "SIZED", "NEAREST", "MODIFIER")
    ]
    if head is None:
        head = Token("ANYTHING" if traits else "IT", None, "thing")
    elif head.type == "NOTHING":
        head = replace(head, type="ANYTHING")
        determiner = "NO"
    return Phrase(head, determiner, amount, tuple(traits), tuple(_conditions(tree)))


def _amount(tree: lark.Tree) -> Amount:
    words = _words(tree)
    comparison = words["BOUND"].value if "BOUND" in words else "=="
    comparison = {1: ">", -1: "<"}[words["MORE"].value] if "MORE" in words else comparison
    return Amount(comparison, words["NUMBER"].value)


def _conditions(tree: lark.Tree) -> list[Condition]:
    found: list[Condition] = []
    for branch in _branches(tree, *TESTS, "predicate", "clause"):
        own = _condition(branch) if branch.data in TESTS else _conditions(branch)
        found += _negated(own) if "NOT" in _words(branch) else own
    return found


def _negated(conditions: list[Condition]) -> list[Condition]:
    if len(conditions) > 1:
        raise CannotTell("it is not clear how far the 'not' reaches. Ask one thing at a time")
    return [replace(conditions[0], negated=not conditions[0].negated)]


def _condition(tree: lark.Tree) -> list[Condition]:
    """One condition, or several where a later one cannot be said of the place that this one names."""
    words = _words(tree)
    others = _phrases(tree)
    inner = _conditions(tree)
    if "WHERE" in words:
        return [Condition("HAVE", None, others)]
    if "OUTSIDE" in words:
        return _negated(inner) if inner else [_left_out(words["OUTSIDE"].value, others[0])]
    if "REL" in words and "NUMBER" in words:
        if words["REL"].text != "within":
            raise CannotTell("the distance is not understood. Ask what is within so many metres of a thing")
        return [Condition("WITHIN", None, others, amount=Amount("<=", words["NUMBER"].value))]
    if "PLACE" in words:
        return [Condition("PLACE", words["PLACE"].value), *inner]
    if "SIZER" in words and "REL" in words:
        return [Condition("REL", words["REL"].value, others), Condition("SIZER", words["SIZER"].value)]
    if "THAN" in words:
        amount = Amount(">", words["NUMBER"].value) if "NUMBER" in words else None
        return [Condition("THAN", words["SIZER"].value, others, amount=amount)]
    if "SIZED" in words:
        return [Condition("MEASURES", words["SIZED"].value, amount=_amount(_branches(tree, "amount")[0]))]
    if "MOST" in words:
        return [Condition("MOST", words["MOST"].value, others)]
    if words.keys() & {"HAVE", "WITH", "WITHOUT"}:
        is_negated = ("WITHOUT" in words) != (others[0].determiner == "NO")
        return [Condition("HAVE", None, others, is_negated)]
    test = next(kind for kind in ("REL", "BETWEEN", "NEAREST", "COLOR", "EMPTY", "SIZER") if kind in words)
    if test == "REL" and others[0].head.type in ("ROOM", "HOME") and others[0].conditions:
        return [Condition(test, words[test].value, (replace(others[0], conditions=()),)), *others[0].conditions]
    if test == "REL" and others[0].is_definite and not others[0].head.is_plural:  # "on the desk, except the lamp"
        own = tuple(each for each in others[0].conditions if each.test != "EXCEPT")
        exceptions = [each for each in others[0].conditions if each.test == "EXCEPT"]
        return [Condition(test, words[test].value, (replace(others[0], conditions=own),)), *exceptions]
    if test == "BETWEEN" and len(others) == 1:
        if not others[0].head.is_plural:
            raise CannotTell("'between' needs two things. Name both")
        others = (others[0], others[0])
    return [Condition(test, words[test].value, others)]


def _left_out(how: str, other: Phrase) -> Condition:
    if other.is_place or how == "outside":
        return Condition("REL", "in", (other,), negated=True)
    if how == "except":
        return Condition("EXCEPT", None, (other,))
    its_room = Phrase(Token("ROOMS", None, "room"), "THE", conditions=(Condition("HAVE", None, (other,)),))
    return Condition("REL", "in", (its_room,), negated=True)
