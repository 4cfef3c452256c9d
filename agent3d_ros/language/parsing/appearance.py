"""A loose reading of a question that the grammar refuses, if it asks how a thing looks. The small model answers it.

The words that are left out can only narrow down which thing is meant. So the answer covers all that may be meant.
"""

from collections.abc import Sequence

from agent3d_ros.language.parsing.parser import Phrase, Question
from agent3d_ros.language.parsing.references import read_reference
from agent3d_ros.language.parsing.tokens import Token

_ASKING = ("ASPECT", "MADEOF")
# No picture shows what was, would be or is not, and a second question would be lost.
_BEYOND_A_PICTURE = {
    *("DID", "CHANGED", "LASTSEEN", "MODAL", "AUXILIARY", "TRAVEL", "NOT", "NO", "WITHOUT", "OUTSIDE"),
    *("AND", "OR", "THAN", "MORE", "MOST", "HOWMANY", "WHERE", "HOW"),
}
_SURE_TESTS = ("REL", "PLACE", "BETWEEN")


def read_appearance_question(tokens: Sequence[Token]) -> Question | None:
    """It must be "what colour is THING, ..." or "what is THING ... made of"."""
    types = [token.type for token in tokens]
    asking = [token for token in tokens if token.type in _ASKING]
    if types[:1] != ["WHAT"] or len(asking) != 1 or _BEYOND_A_PICTURE.intersection(types):
        return None
    rest = [token for token in tokens[1:] if token is not asking[0]]
    part, rest = _part_apart(_from_subject(rest))
    reference = read_reference(rest)
    if not reference.head or reference.is_qualified or not _starts_with(rest, reference.head):
        return None
    conditions = [each for each in reference.conditions if each.test in _SURE_TESTS]
    phrase = Phrase(reference.head, "THE", conditions=tuple(conditions[:1]))
    words = {token.type: token for token in (asking[0], part) if token}
    return Question("aspect", (phrase,), words=words)


def _from_subject(tokens: list[Token]) -> list[Token]:
    start = next((i for i, token in enumerate(tokens) if token.type not in ("THE", "A", "OF", "BE")), len(tokens))
    return tokens[start:]


def _part_apart(tokens: list[Token]) -> tuple[Token | None, list[Token]]:
    """From "legs of the table", the token for the legs and those for the table."""
    if [token.type for token in tokens[:2]] == ["PART", "OF"]:
        return tokens[0], _from_subject(tokens[2:])
    return None, tokens


def _starts_with(tokens: Sequence[Token], head: Token) -> bool:
    """In "the stain by the sofa" and "the sofa's owner", the sofa is not what is asked about."""
    at = tokens.index(head)
    is_owner = [token.type for token in tokens[at + 1 : at + 2]] in (["WORD"], ["PART"])
    return not is_owner and all(token.type in ("COLOR", "LOOK", "SIZED", "SIZER", "MODIFIER") for token in tokens[:at])
