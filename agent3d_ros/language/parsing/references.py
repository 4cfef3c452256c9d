"""A phrase that points at one thing, read loosely: people write "the cup is blue and is closest to the clock"."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from agent3d_ros.language.parsing.parser import Condition, Phrase
from agent3d_ros.language.parsing.tokens import Token

_THINGS = ("THING", "NAME", "DOORWAY")
_PLACES = ("ROOM", "HOME")
_LINKS = ("REL", "NEAREST", "BETWEEN", "HAVE", "WITH", "WITHOUT", "OUTSIDE", "PLACE", "FROM", "OF")
_TRAITS = ("COLOR", "SIZER", "SIZED", "MODIFIER")
_COMMANDS = ("choose", "select", "pick", "look", "want", "click")


@dataclass(frozen=True)
class Reference:
    """`head` is None if the phrase names no kind of thing that the map knows. `words` are those for its look.

    `is_qualified`: an unknown word stands before the head, as in "pizza box".
    """

    head: Token | None
    conditions: tuple[Condition, ...]
    words: str
    is_qualified: bool = False


def read_reference(tokens: Sequence[Token]) -> Reference:
    first, *rest = _clauses([token for token in tokens if token.text not in _COMMANDS])
    if not _head_of(first, (*_THINGS, "WORD")):  # "facing the window, the desk" and "in the study, the bin"
        first, rest = _fronted(first, rest)
    head = _head_of(first, (*_THINGS, "WORD", "ONE", "ANYTHING"))
    before = first[: first.index(head)] if head else []
    conditions = [_trait(token) for token in first if token.type in _TRAITS]
    for previous, clause in pairwise([first, *rest]):
        is_negated = bool(previous) and previous[-1].type == "NOT"
        conditions += _conditions(clause, is_negated)
    words = " ".join(token.text for token in (*before, head) if token and token.type not in ("THE", "A", "WHERE"))
    is_qualified = bool(before) and before[-1].type == "WORD"
    known = head if head and head.type in _THINGS else None
    return Reference(known, tuple(filter(None, conditions)), words, is_qualified)


def _clauses(tokens: Sequence[Token]) -> list[list[Token]]:
    """Each but the first starts with a link. In "the nearest chair to the door", the link moves behind the chair."""
    clauses: list[list[Token]] = [[]]
    waiting = None
    for token, after in zip(tokens, [*tokens[1:], None], strict=False):
        is_before_head = len(clauses) == 1 and not _head_of(clauses[0], _THINGS)
        if token.type == "NEAREST" and is_before_head and after and after.type in ("THING", "COLOR"):
            waiting = token
        elif waiting and token.type in ("TO", "FROM"):
            clauses.append([waiting])
            waiting = None
        elif token.type == "FROM" and clauses[-1] and clauses[-1][-1].type == "NEAREST":  # "farthest from"
            clauses[-1].append(token)
        elif token.type in _LINKS:
            clauses.append([token])
        else:
            clauses[-1].append(token)
    return [*clauses, [waiting]] if waiting else clauses


def _fronted(first: list[Token], rest: list[list[Token]]) -> tuple[list[Token], list[list[Token]]]:
    for i, clause in enumerate(rest):
        heads = [at for at, token in enumerate(clause) if token.type in (*_THINGS, *_PLACES)]
        if len(heads) > 1:
            lead = [] if clause[0].text == "facing" else [clause[: heads[0] + 1]]
            return clause[heads[0] + 1 :], [*rest[:i], *lead, *rest[i + 1 :]]
    return first, rest


def _head_of(clause: Sequence[Token], types: Sequence[str]) -> Token | None:
    """A known word before an unknown one."""
    return next((token for kind in (_THINGS, types) for token in clause if token.type in kind), None)


def _trait(token: Token) -> Condition:
    return Condition("SIZER" if token.type == "SIZED" else token.type, token.value)


def _conditions(clause: list[Token], is_negated: bool) -> list[Condition]:
    link, *words = clause
    heads = [token for token in words if token.type in (*_THINGS, *_PLACES)]
    own = words[: words.index(heads[0])] if heads else words
    traits = tuple(_trait(token) for token in own if token.type == "COLOR")
    others = tuple(Phrase(head, "THE", traits=traits) for head in heads)
    if link.type == "PLACE":
        return [Condition("PLACE", link.value, negated=is_negated)]
    if link.type == "NEAREST" and (others or not words):
        return [Condition("NEAREST", link.value, others[:1])]
    if link.type == "BETWEEN" and len(others) > 1:
        return [Condition("BETWEEN", None, others[:2], is_negated)]
    if link.type in ("HAVE", "WITH", "WITHOUT") and others:
        return [Condition("HAVE", None, others[:1], is_negated != (link.type == "WITHOUT"))]
    if link.type in ("OUTSIDE", "FROM", "OF") and others and others[0].is_place:
        return [Condition("REL", "in", others[:1], is_negated != (link.type == "OUTSIDE"))]
    return [Condition("REL", link.value, others[:1], is_negated)] if link.type == "REL" and others else []
