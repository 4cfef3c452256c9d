"""The rule on which words may move a base, for words that a model reads.

Code refuses what it can tell in any language, and what the grammar has read whole and found to be no order. The rest
gets a request of its own, which sees no plan. So the base moves only if two readings both find an order.
"""

import json
import re
import unicodedata
from collections.abc import Collection
from itertools import pairwise
from typing import Annotated, Literal

from pydantic import BaseModel

from agent3d_ros.language.answers.asking import Asker
from agent3d_ros.language.parsing.destinations import read_destinations
from agent3d_ros.language.parsing.instructions import read_instruction
from agent3d_ros.language.parsing.lattice import Lattice
from agent3d_ros.language.parsing.lexicon import Lexicon
from agent3d_ros.language.parsing.orders import (
    NoPlainOrder,
    NotUnderstood,
    check_writing,
    is_stop,
    speaks_against,
)
from agent3d_ros.language.parsing.syntax import NoParse, parse
from agent3d_ros.language.parsing.tokens import grammar_words
from agent3d_ros.language.proposing.quotes import unquoted, words_in
from agent3d_ros.vlm.client import Vlm
from agent3d_ros.vlm.structured import AnyCase

Intent = Literal["order", "ban", "statement", "taken_back", "not_now", "unclear"]
Effect = Literal["keep_out", "keep_out_later", "not_there", "hands_off", "condition", "harmless", "other"]
OF_A_PLACE = ("keep_out", "keep_out_later", "not_there", "hands_off")
_NO_ORDER = {
    "ban": "It only forbids.",
    "statement": "It is a statement, and no order.",
    "taken_back": "It is taken back.",
    "not_now": "It is not meant for now.",
    "unclear": "It is not clear that it is an order.",
}
_UNREAD = ("ASIDE", "WORD", "OPEN", "REST")  # the grammar takes such words whole, and does not know what they mean
_OF_AN_ORDER = ("GO", "VISIT", "SEEK", "INSPECT", "FETCH", "PATROL", "THE")
_PUNCTUATION = str.maketrans("。।۔、،؛؟«»„‚「」『』・·", '...,,;?""""""""  ', "¿¡\u200c\u200e\u200f")


class Limit(BaseModel):
    """Words that forbid, except or take back, and what they do to their `place`."""

    words: str
    effect: Annotated[Effect, AnyCase]
    place: str = ""


class Screening(BaseModel):
    """`english` comes first, so that the model has translated before it judges."""

    english: str
    limits: list[Limit]
    intent: Annotated[Intent, AnyCase]

    def check_is_order(self, instruction: str) -> None:
        if self.intent != "order":
            raise NoPlainOrder(instruction.strip(), f"{_NO_ORDER[self.intent]} Say what to do.")
        if other := next((each for each in self.limits if each.effect == "other"), None):
            raise NoPlainOrder(other.words, "No plan can keep to that. Give the order without it.")


def check_model_may_read(instruction: str, asker: Asker, skills: Collection[str]) -> None:
    """Of words that the grammar has refused. Raises NoPlainOrder."""
    if is_stop(instruction):
        raise NoPlainOrder(instruction.strip(), "It says to stop.")
    plain = _with_english_marks(instruction)
    check_writing(plain.replace("?", "."))  # its rule on question marks knows only English ways to ask
    if _is_read_whole(plain, Lexicon(asker.ground.queries, skills) if skills else asker.ground.lexicon):
        try:
            read_instruction(plain, asker, skills)
        except NotUnderstood as refusal:
            if isinstance(refusal, NoPlainOrder):
                raise


def may_call_off(text: str) -> bool:
    """Of words that come during a run. There is no time to ask a model, so all but an English order may mean "stop"."""
    english = {words[0] for kind in _OF_AN_ORDER for words in grammar_words()[kind] if len(words) == 1}
    return not english.intersection(words_in(text))


def screen(instruction: str, asker: Asker, vlm: Vlm) -> Screening:
    """Raises ReplyError. Each English negation, retraction and warning must be among its limits."""

    def check(reply: Screening) -> None:
        if reply.intent != "order":
            return
        for run in unquoted(instruction, [each.words for each in reply.limits]):
            if speaks_against(run):
                raise ValueError(f"'{run}' has a word that may forbid or take back, and is in no limit")
        for limit in (each for each in reply.limits if each.effect in OF_A_PLACE):
            try:
                read_destinations(limit.place, asker.ground.lexicon)
            except NotUnderstood:
                raise ValueError(f"the place of '{limit.words}' must be plain English, such as 'the study'") from None

    built = asker.ground.map
    names = {room.title for room in (*built.rooms, *built.zones)} | {thing.title for thing in built.objects}
    prompt = vlm.prompt(
        "screen_order",
        instruction=json.dumps(instruction, ensure_ascii=False),
        names=json.dumps(sorted(names), ensure_ascii=False),
        flagged=_words_against(instruction),
    )
    return vlm.structured(prompt, [], Screening, check)


def _words_against(text: str) -> list[str]:
    words = words_in(text)
    pairs = (" ".join(pair) for pair in pairwise(words) if not any(map(speaks_against, pair)))
    return list(dict.fromkeys(filter(speaks_against, [*words, *pairs])))


def _with_english_marks(text: str) -> str:
    """For those of other scripts. A script's own vowel signs go, but a stroke through a letter stays, as a symbol."""
    text = re.sub("[\uff01-\uff5e]", lambda wide: unicodedata.normalize("NFKC", wide[0]), text)
    text = unicodedata.normalize("NFC", text).translate(_PUNCTUATION)
    return "".join(each for each in text if not _is_vowel_sign(each))


def _is_vowel_sign(character: str) -> bool:
    is_generic = unicodedata.name(character, "").startswith(("COMBINING", "VARIATION"))
    return unicodedata.category(character) in ("Mn", "Mc") and not is_generic


def _is_read_whole(text: str, lexicon: Lexicon) -> bool:
    """The grammar only guesses at a name that stands before an order, as in "kitchen, photo, then back"."""
    try:
        tree = parse(Lattice(text, lexicon, "orders"))
    except NoParse:
        return False
    rules = [clause.rule for clause in tree.branches()]
    is_terse = rules[:1] == ["same"] and set(rules) != {"same"}
    return not (is_terse or any(leaf.type in _UNREAD for leaf in tree.leaves()))
