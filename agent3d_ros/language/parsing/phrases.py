"""From the grammar's noun phrases to typed ones."""

from dataclasses import dataclass, replace

from agent3d_ros.language.answers.answer import CannotTell
from agent3d_ros.language.parsing.lattice import Lattice
from agent3d_ros.language.parsing.lexicon import Lexicon
from agent3d_ros.language.parsing.syntax import Node, NoParse, parse
from agent3d_ros.language.parsing.tokens import Token
from agent3d_ros.language.query import Amount, Condition, Phrase

HEADS = "THING NAME SPOT WORD ANYTHING NOTHING ONE IT ME ROOM ROOMS HOME STOREYS DOORWAY".split()
TESTS = ("condition", "site", "owning", "quality", "spread")
_TRAITS = ("COLOR", "LOOK", "SIZER", "SIZED", "NEAREST", "MODIFIER", "MOUNT", "COMPASS")
LONGEST_REFERENCE = 400  # characters that are read


@dataclass(frozen=True)
class Reference:
    """`head` is None if the phrase names no kind of thing that the map knows. `words` are those for its look.

    `is_qualified`: an unknown word stands before the head, as in "pizza box".
    """

    head: Token | None = None
    conditions: tuple[Condition, ...] = ()
    words: str = ""
    is_qualified: bool = False


def read_reference(text: str, lexicon: Lexicon) -> Reference:
    """Loosely, since people write "the cup is blue and is closest to the clock"."""
    lattice = Lattice(text[:LONGEST_REFERENCE], lexicon, "reference")
    try:
        tree = parse(lattice)
        (subject,) = tree.branches("np")
        phrase = phrase_of(subject)
        fronted = [each for each in tree.branches("fronted") if not each.text.startswith("facing")]
        conditions = [each for node in (tree, *fronted) for each in conditions_in(node)]
    except (NoParse, CannotTell):
        return Reference()
    traits = [replace(each, test="SIZER") if each.test == "SIZED" else each for each in phrase.traits]
    head = next(leaf for leaf in subject.leaves() if leaf.type in HEADS)
    start = max((each.span[1] for each in tree.branches("fronted")), default=0)
    for at in range(start, head.start):
        if any(edge.type in ("THE", "A", "WHERE", "COMMA", "STOP") for edge in lattice.edges[at]):
            start = at + 1
    return Reference(
        head.token if head.type in ("THING", "NAME", "DOORWAY") else None,
        tuple(_of_known_landmarks(each) for each in (*traits, *conditions) if each.test not in ("LOOK", "COMPASS")),
        lattice.said(start, head.stop),
        start < head.start and any(edge.type == "WORD" for edge in lattice.edges[head.start - 1]),
    )


def _of_known_landmarks(condition: Condition) -> Condition:
    """Whoever names a landmark takes it that there is one."""
    others = tuple(each if each.is_place else replace(each, determiner="THE") for each in condition.others)
    return replace(condition, others=others) if condition.test == "REL" else condition


def phrases_in(tree: Node) -> tuple[Phrase, ...]:
    return tuple(map(phrase_of, tree.branches("np")))


def phrase_of(tree: Node) -> Phrase:
    head = next((token for token in tree.tokens if token.type in HEADS), None)
    determiner = next((token.type for token in tree.tokens[:1] if token.type in ("THE", "THAT", "A", "NO", "ALL")), "")
    amount = next(map(amount_of, tree.branches("amount")), Amount(">", 1) if "SEVERAL" in tree.words else None)
    traits = [_trait(token, tree) for token in tree.tokens if token.type in _TRAITS]
    traits = [each for trait in traits for each in _exceptions_apart(trait)]
    conditions = tuple(conditions_in(tree))
    for possessor in tree.branches("possessor"):
        owner = possessor.tokens[0]
        traits.append(
            Condition("MODIFIER", owner) if owner.type in ("ROOM", "THING") else Condition("OWNER", owner.text)
        )
        determiner = determiner or "THE"
    if head is None:
        head = Token("ANYTHING" if traits else "IT", None, "thing")
    elif head.type == "NOTHING":
        head = replace(head, type="ANYTHING")
        determiner = "NO"
    elif head.text == "the room" and any(each.test == "HAVE" for each in conditions):
        head = Token("ROOMS", None, "room")
        determiner = "THE"
    return Phrase(head, determiner, amount, tuple(traits), conditions, tree.text)


def _trait(token: Token, tree: Node) -> Condition:
    others = phrases_in(tree) if token.type == "NEAREST" else ()
    return Condition("PLACE" if token.type == "MOUNT" else token.type, token.value or token.text, others)


def amount_of(tree: Node) -> Amount:
    words = tree.words
    comparison = words["BOUND"].value if "BOUND" in words else "=="
    comparison = {1: ">", -1: "<"}[words["MORE"].value] if "MORE" in words else comparison
    comparison = {"+": ">", "-": "<"}[words["SIZER"].value[0]] if "SIZER" in words else comparison
    return Amount(comparison, words["NUMBER"].value)


def conditions_in(tree: Node) -> list[Condition]:
    found: list[Condition] = []
    for branch in tree.branches(*TESTS, "predicate", "clause"):
        own = condition_of(branch) if branch.rule in TESTS else conditions_in(branch)
        found += _negated(own) if "NOT" in branch.words else own
    return found


def _negated(conditions: list[Condition]) -> list[Condition]:
    if len(conditions) > 1:
        raise CannotTell("it is not clear how far the 'not' reaches. Ask one thing at a time")
    return [replace(conditions[0], negated=not conditions[0].negated)]


def condition_of(tree: Node) -> list[Condition]:
    """One condition, or several where a later one cannot be said of the place that this one names."""
    words = tree.words
    others = phrases_in(tree)
    inner = conditions_in(tree)
    if "COMPASS" in words:
        return [Condition("COMPASS", words["COMPASS"].text)]
    if "PERROOM" in words:
        return [Condition("REL", "in", (Phrase(Token("ROOMS", None, "room"), "ALL"),))]
    if tree.rule == "spread":
        return [Condition("REL", words["REL"].value, (_union(others),))]
    if "WHERE" in words:
        return [Condition("HAVE", None, others)]
    if "OUTSIDE" in words:
        return _negated(inner) if inner else [_left_out(words["OUTSIDE"].value, other) for other in others]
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
    if words.keys() & {"SIZED", "DIMENSION"}:
        dimension = words["SIZED"].value if "SIZED" in words else f"+{words['DIMENSION'].value}"
        return [Condition("MEASURES", dimension, amount=amount_of(tree.branches("amount")[0]))]
    if most := words.get("MOST") or words.get("MORE"):
        return [Condition("MOST", most.value, others)]
    if words.keys() & {"HAVE", "WITH", "WITHOUT"}:
        return [Condition("HAVE", None, (each,), ("WITHOUT" in words) != (each.determiner == "NO")) for each in others]
    test = next((kind for kind in ("REL", "BETWEEN", "NEAREST", "COLOR", "EMPTY", "SIZER") if kind in words), "")
    if not test:  # "the window of the study"
        return [Condition("REL", "in", others)]
    if test == "REL" and others[0].head.type in ("ROOM", "HOME") and others[0].conditions:
        return [Condition(test, words[test].value, (replace(others[0], conditions=()),)), *others[0].conditions]
    if test in ("REL", "NEAREST"):
        return _exceptions_apart(Condition(test, words[test].value, others))
    if test == "BETWEEN" and len(others) == 1:
        if not others[0].head.is_plural:
            raise CannotTell("'between' needs two things. Name both")
        others = (others[0], others[0])
    return [Condition(test, words[test].value, others)]


def _exceptions_apart(condition: Condition) -> list[Condition]:
    """In "on the desk, except the lamp", the exception is not said of the desk."""
    landmark = next(iter(condition.others), None)
    if not (landmark and landmark.is_definite) or landmark.head.is_plural:
        return [condition]
    own = tuple(each for each in landmark.conditions if each.test != "EXCEPT")
    exceptions = [each for each in landmark.conditions if each.test == "EXCEPT"]
    return [replace(condition, others=(replace(landmark, conditions=own),)), *exceptions]


def _union(rooms: tuple[Phrase, ...]) -> Phrase:
    ids = [room.head.value for room in rooms]
    text = " or ".join(room.head.text for room in rooms)
    return Phrase(Token("ROOM", sum(ids, ()) if all(ids) else (), text, is_plural=True), "THE")


def _left_out(how: str, other: Phrase) -> Condition:
    rooms = [each for each in other.conditions if each.value == "in" and each.others[0].head.type == "ROOM"]
    if other.head.type == "ONE" and len(rooms) == len(other.all_conditions) == 1:
        return replace(rooms[0], negated=True)
    if other.is_place or how == "outside":
        return Condition("REL", "in", (other,), negated=True)
    if how == "except":
        return Condition("EXCEPT", None, (other,))
    its_room = Phrase(Token("ROOMS", None, "room"), "THE", conditions=(Condition("HAVE", None, (other,)),))
    return Condition("REL", "in", (its_room,), negated=True)
