"""Phrases that ask for a thing by its code: the code's text alone, "tag 17", or "the box with code A-12"."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from agent3d_ros.scene.codes import GTIN_LENGTHS, Code, CodeKind
from agent3d_ros.scene.objects import MapObject
from agent3d_ros.scene.queries.names import plain_name

_PHRASE = re.compile(
    r"(?:(?:where is|where's|find|locate)\s+)?"
    r"(?:(?P<thing>.+?)\s+(?:with|having|(?:that|which) has|marked|labell?ed)\s+)?(?:(?:the|an?)\s+)?"
    r"(?:(?P<qr>qr(?:[ -]?code)?)|(?P<barcode>bar[ -]?code|ean|upc)|(?P<apriltag>april[ -]?tag)|tag|code)"
    r"(?:\s+(?:number|id))?(?:\s*[:#]\s*|\s+)(?P<text>.+)",
    re.IGNORECASE | re.DOTALL,
)
_KINDS: tuple[CodeKind, ...] = ("qr", "barcode", "apriltag")
# A web address, a number, or one word such as "A-12" or "SN4711". "ps5" and "3d-printer" are words for things.
_NO_WORD = re.compile(r"(\w+://|www\.)\S+|\d+|\S*(\d{3}|[-_/:.#]\d)\S*")
_QUOTED = re.compile(r"""["'“‘](.+)["'”’]""", re.DOTALL)
GTIN_DIGITS = 14  # a product's number is the same with more zeros before it, as UPC's 12 digits are EAN's 13


@dataclass(frozen=True)
class CodeRequest:
    """`holders` have the code. `thing` is what the phrase calls it, as in "the box with ...", or is empty."""

    holders: list[MapObject]
    thing: str = ""


def code_request(phrase: str, things: Sequence[MapObject], names_a_kind: bool) -> CodeRequest | None:
    """None if the phrase is not about a code.

    A sticker that says "chair", or a thing's name, must not lead those astray who ask for that.
    """
    phrase = phrase.strip()
    if any(thing.name and plain_name(thing.name) == plain_name(phrase) for thing in things):
        return None
    is_plain_english = names_a_kind and all(word.isalpha() for word in phrase.split())
    if not is_plain_english and (holders := _holders([phrase], None, things)):
        return CodeRequest(holders)
    said = _PHRASE.fullmatch(phrase)
    if not said:
        return CodeRequest([]) if _NO_WORD.fullmatch(phrase) else None
    text = said["text"].rstrip("?.!") or said["text"]
    quoted = _QUOTED.fullmatch(text)
    kind = next((kind for kind in _KINDS if said[kind]), None)
    holders = _holders([said["text"], text, *(quoted.groups() if quoted else ())], kind, things)
    is_one_word = len(text.split()) == 1 and bool(said["thing"] or kind != "barcode")  # not "barcode scanner"
    is_a_code = holders or quoted or is_one_word or _NO_WORD.search(text)
    return CodeRequest(holders, said["thing"] or "") if is_a_code else None


def _holders(spellings: Sequence[str], kind: CodeKind | None, things: Sequence[MapObject]) -> list[MapObject]:
    """Of the first spelling that any thing has."""
    for text in spellings:
        if found := [each for each in things if any(kind in (None, c.kind) and _says(c, text) for c in each.codes)]:
            return found
    return []


def _says(code: Code, text: str) -> bool:
    if code.is_of_a_product and len(text) in GTIN_LENGTHS:
        return code.text.zfill(GTIN_DIGITS) == text.zfill(GTIN_DIGITS)
    return code.text.strip() == text
