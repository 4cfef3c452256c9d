"""The rule on which words may move a base: only a plain, positive order.

It knows no grammar. Whatever reads an instruction says which words it took for orders and bans, and this may veto it.
"""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from rapidfuzz.distance import OSA

from agent3d_ros.core.errors import InputError
from agent3d_ros.language.parsing.tokens import Words, words_of

Role = Literal["order", "name", "ban", "remark", "logic", "topic", "filler"]
_NEGATIONS = ("not", "dont", "donot", "never", "cant", "wont", "mustnt", "shouldnt", "avoid", "without", "stop")
_AGAINST = re.compile(
    r"\b(?:not|no|never|none|neither|nor|nowhere|without|except|avoid\w*|instead|rather|unless|"
    r"(?:away|out|off|clear) (?:from|of)|keep (?:out|off|away)|off limits|forbid\w*|ban|banned|prohibit\w*|allowed|"
    r"stop|halt|freeze|abort|cancel\w*|undo|forget|ignore|disregard|skip|scratch|nope|nah|nvm|jk|kidding|"
    r"beware|careful|caution|warning|danger\w*|unsafe)\b"
)
_STOP_WORDS = "stop halt freeze abort cancel wait hold pause whoa stay stand enough".split()
_AROUND_STOP = (
    "please now right at once it that robot there here moving driving on put still immediately emergency".split()
)
# Here such a word takes nothing back.
_IDIOM = re.compile(
    r"\b(?:can not find|or not|out of (?:paper|ink|toner|order|place)|(?:a|first|next|last|final) stop|"
    r"stop (?:at|by|in|on|off at|near|beside|next to|close to))\b"
)
_ADDING = ("too", "as well", "also", "next")
_CONTRASTS = ("just", "instead", "please", "only", "simply")
_MARKS = ".,;:!?…'’\"“”‘-–—()&/_\ufeff"
_LIST_MARK = re.compile(r"^[ \t]*(?:[-*•–] |\d+[.)] )", re.MULTILINE)
_LIST_START = re.compile(rf"{_LIST_MARK.pattern}|:\s", re.MULTILINE)
_KNOWN_SIGNS = re.compile(r"-+>|=>|→|#(?=\d)")
_ASKS = re.compile(
    r"\b(?:(?:can|could|would|will) you(?! reach| get to| fit)|what|which|where|how|is|are|does|do|did|has|"
    r"(?:might|may|could|can) i (?:ask|trouble|get|have)|if|whether|please|ok|okay)\b"
)
_STATEMENT = re.compile(r"you (?:are (?!wanted|needed)|have|reach|visit|get)")
_LOSS = re.compile(
    r"i (?!need|want|would|should like|could use|think|am (?:worried|afraid|not sure))|(?!.*\b(?:if|"
    r"whether) ).* (?:is|gone) missing$"
)
_DEPENDENT = re.compile(r"(?!bring)\w+ing\b|via\b|by way\b|through\b|in\b|on (?:the|your) way\b")
_VERBLESS = re.compile(r"(?:on |over )?(?:to|into|back|the|where you)\b")
_ON_THE_SPOT = re.compile(r"^(?:(?:take |get )?(?:an? )?(?:photo|pic|picture|snapshot)|wait \d+ \w+)$")
_NEGATED_VERB = re.compile(r"\b(?:not|never|no) (?!through|via|over|across|past|near|mind|the |an? |my |to the )")
_CLAUSE_WORDS = re.compile(
    r"\b(?:some(?:one|body)s|i|we|you|he|she|it|they|there|is|are|am|was|were|be|been|has|have|had|do|does|did|"
    r"will|would|should|must|might|may|could|if|when|until|because|but|so|then|"
    r"why|who|how|said|says|stay|keep|wait|leave|mind|watch)\b"
)
_ASKING_FOR = re.compile(
    r"^(?:(?:hey|hi|ok|okay|please|robot|,) )*(?:(?:can|could|would|will) you |i (?:need|want|would like)(?: you to)? |"
    r"where (?:is|are) |i am looking for )?|\b(?:that|which) (?:is|are|has|have)\b|\bthank you\b"
)


_REASON = re.compile(r"(?:because|cause|cos|since|as|so|for|in case|before|while|(?:just|only) to)\b")
_REQUEST = re.compile(r"(?:can|could|would|will) you|please$")
_MOOD = re.compile(
    r"(?:it is|they are) (?:fragile|wet|dirty|dangerous|hot|slippery|urgent|important|being cleaned)|"
    r"(?:i am|we are|it is) (?:so |very |really |too |a bit |getting )*(?:thirsty|parched|hungry|starving|dying|"
    r"curious|"
    r"worried|in a hurry|tired|lazy|busy|bored|cold|freezing|hot|warm|stuffy|dark|bright|loud|chilly|"
    r"raining)(?: in here)?|"
    r"(?:your|the) battery is (?:getting |running )?low|"
    r"(?:(?:i think )?(?:it is|they are)(?: probably| usually| most likely)?|(?:it|they) (?:should|might|may|must) be|"
    r"i (?:last saw|had) (?:it|them)) (?:somewhere )?(?:in|on|near|by|under|next to) the \w+(?: room|"
    r" table)?(?: somewhere)?"
)
# What can only speak for an order: a need, a suspicion, a purpose, an appointment, and who is on the way.
_MOTIVE = re.compile(
    r"(?:i|we|he|she|they|(?:the |my |our )?\w+) (?:really |urgently )?(?:needs?|wants?|would like) "
    r"(?:(?:it|them)(?= (?:for|in|by|now|here|back|urgently|today)\b|$)|to (?:see|know|"
    r"check|show|print|read|watch|work|send|use|order|charge))\b|"
    r"i (?:think|suspect|fear|reckon|am afraid|am worried) (?:i|we|some\w+) (?:\w+ have )?(?:left|forgot|dropped|"
    r"lost)\b|"
    r"(?:it|they) (?:looked|sounded|smelled|(?:has|have) been \w+ing)\b|(?:it|this|that) is for (?:the|my|our|an?) |"
    r"(?:i|we) (?:have|have got|got) (?:an? )?(?:\w+ )?(?:call|meeting|appointment|interview|inspection|viewing|guests|"
    r"visitors|clients|people|company)\b|"
    r"(?:the |my |our |an? )?(?:\w+ ){1,2}(?:(?:is|are) (?:coming|arriving|due|on (?:the|their) way)|will be here|"
    r"arrives?)\b|"
    r"(?:i am|we are) (?:testing|updating|preparing|expecting|compiling|writing up|doing (?:an?|the)|selling|ordering|"
    r"making an?)\b|"
    r"(?:i|we) (?:will|shall) (?:be (?:along|there|right there)|meet|join)\b|(?:it|they) (?:needs?|"
    r"wants?) (?:\w+ )?\w+$|"
    r"(?:my|our|the) \w+ (?:needs|wants) (?:an? )?(?:photo|picture)"
)
_LOOK = re.compile(r"(?:check|inspect|look|see|find out|(?:have|take|get) an? (?:quick )?(?:look|photo|pic\w*))\b")
_HEARSAY = re.compile(r"^(?:the |my |our )?\w+ (?:said|says|reported|reports|mentioned) (?:that )?(?=the |there )")
_NEWS = re.compile(
    r"there (?:is|are|was) |(?:the|my|our) (?!(?:follow|next|order|command|messag|instruct|task|line)\w*)"
)
_OWN_NEWS = re.compile(
    r"(?:i|we|some\w+) (?:have |has )?(?:just )?(?:left|forgot|dropped|lost|spil\w+|mis(?:laid|placed))\b"
)
# Reported speech, a supposition, a change of mind, or a further order.
_BEYOND_A_MOTIVE = re.compile(
    r"\b(?:sa(?:y|ys|id|ying)|t(?:ell|ells|elling|old)|wrote|shout\w*|yell\w*|jok\w+|dream\w*|example|typed?|mean\w*|"
    r"suppos\w+|imagin\w+|pretend\w*|would(?! like)|when|until|after|already|\w+sel(?:f|ves)|only|first|then|but|you|"
    r"your|robot|should|must|left (?:alone|where)|stay\w*|undisturbed|another|else|parser|command\w*)\b"
)
# A time, and words that a motive may have but any other remark may not.
_BEYOND_A_REASON = re.compile(
    r"\b(?:ask\w*|write\w*|reads?|hear\w*|if|(?<=.)before|later|tomorrow|tonight|yesterday|and|or|\d+|time|"
    r"seconds?|minutes?|hours?|(?<=.)while|moment|day|night|morning|evening|afternoon|week\w*|rest|next|last)\b"
)


class NotUnderstood(InputError):
    verdict = "is not understood"

    def __init__(self, part: str, advice: str) -> None:
        super().__init__(f"'{part}' {self.verdict}, so nothing moves. {advice}")


class NoPlainOrder(NotUnderstood):
    """The words can be read, but may not mean that the base is to move."""


class ShutOut(NoPlainOrder):
    """The map shows that a goal lies in a place that the same words ban."""

    verdict = "cannot be done"


@dataclass(frozen=True)
class Span:
    """Some words of an instruction, as `words_of` spells them, and what they were taken for.

    A name is a thing or a room with no verb. A remark is such as "it is wet", a topic such as "I lost my keys", and
    logic is a condition or a number of times. `joiners` stand before the words: "stop"
    ends a sentence, "mark" is a comma, and the others are "and", "but", "so", "then", "before", "after" and "rather".
    """

    text: str
    role: Role
    joiners: tuple[str, ...]


def speaks_against(text: str) -> bool:
    """Whether it has a negation, a retraction, a warning or a stop word."""
    return bool(_AGAINST.search(_IDIOM.sub("", " ".join(words_of(text)))))


def is_stop(text: str) -> bool:
    """Whether it says only that, however it is typed in a hurry."""
    words = [word for word in words_of(text) if word.isalpha()]
    stops = [word for word in words if word in _STOP_WORDS or re.fullmatch(r"s+t+o+p+|stpo|sotp", word)]
    return bool(stops) and all(word in stops or word in _AROUND_STOP for word in words)


def calls_off(text: str) -> bool:
    """Whether words that come during a run may be meant to end it. In doubt, they are."""
    words = words_of(text)
    try:
        check_writing(text)
    except NoPlainOrder:
        return True
    return is_stop(text) or bool(_AGAINST.search(" ".join(words)) or set(words) & set(_STOP_WORDS))


def check_writing(text: str) -> None:
    """Before any reading, since a reader sees only words. Raises NoPlainOrder."""
    text = unicodedata.normalize("NFC", text).strip().removeprefix("\ufeff")
    plain = _KNOWN_SIGNS.sub(" ", _LIST_MARK.sub("", text))
    for character in plain:
        if not (character.isalnum() or character.isspace() or character in _MARKS):
            raise NoPlainOrder(character, "A symbol may take an order back. Say it in words.")
    if broken := re.search(r"(?i)\b(?:do|can?|must|should) n\b", plain):
        raise NoPlainOrder(broken[0], "It may be a negation. Spell it out.")
    if plain.count("(") != plain.count(")"):
        raise NoPlainOrder(text, "Close each bracket, or leave it out.")
    for line in filter(None, map(str.strip, plain.splitlines())):
        if not line[0].isalnum():
            raise NoPlainOrder(line, f"Give the order itself, with no {line[0]} before it.")
    list_start = _LIST_START.search(text)
    heading = text[: list_start.start()] if list_start else ""
    if speaks_against(heading):
        raise NoPlainOrder(heading.strip(), "It may forbid the whole list. Give each ban as an item of its own.")
    for question in re.findall(r"[^.!?\n]+\?", plain):
        if not _ASKS.search(" ".join(words_of(question.rstrip("?")))):
            raise NoPlainOrder(question.strip(), "It asks, and does not order. Leave the question mark out.")


def check_spelling(words: Words, corrected: Words) -> None:
    """A typo that may have been a negation must be read as one."""
    for word, reading in zip(words, corrected, strict=True):
        is_near = any(OSA.distance(word, negation) <= 1 for negation in _NEGATIONS)
        if word != reading and is_near and reading not in _NEGATIONS:
            raise NoPlainOrder(word, "It may be a negation. Spell it out.")


def is_plain_request(text: str) -> bool:
    """Whether words that no grammar has read do no more than name what to find."""
    rest = _ASKING_FOR.sub(" ", " ".join(words_of(text))).strip(" .!?")
    has_clause = _CLAUSE_WORDS.search(rest) or re.search(r"[.!?;:]|\n", rest)
    return not (speaks_against(text) or has_clause or re.search(r"[\n/>→]", text.strip()))


def check_spans(spans: Sequence[Span], is_request: bool = False) -> None:
    """Raises NoPlainOrder. The command gives a request its verb, so that one may begin with a name."""
    said: list[Span] = []
    for sentence in _sentences(spans):
        for i, span in enumerate(sentence):
            if span.role == "remark" and not any(each.role in ("order", "ban") for each in spans):
                raise NoPlainOrder(span.text, "It is a remark, and no order. Say what to do.")
            if "rather" in span.joiners and said and any(each.text in _ADDING for each in sentence):
                raise NoPlainOrder(span.text, "It is not clear whether it adds to the order. Give the order anew.")
            if span.role == "remark":
                _check_is_reason(sentence, i, said, is_checked=not said and _begins_with_a_look(spans))
            if span.role == "ban" and not span.joiners and i and re.search(r"\b(?:is|are)\b", span.text):
                raise NoPlainOrder(span.text, "It is not clear where the ban begins. Give it a sentence of its own.")
            if span.role == "ban" and "rather" in span.joiners and (len(said) > 1 or span.text.startswith("no go to")):
                raise NoPlainOrder(span.text, "It is not clear how much it takes back. Give the order anew.")
            if span.role in ("order", "name"):
                _check_is_order(sentence, i, said, is_request)
                _check_is_not_negated(sentence, i)
            if span.role in ("order", "name", "ban"):
                said.append(span)
    if spans and "rather" in _last_joiners(spans):
        raise NoPlainOrder(said[-1].text if said else spans[-1].text, "It is taken back.")


def _sentences(spans: Sequence[Span]) -> list[list[Span]]:
    """A span also gets the joiners of the fillers before it."""
    sentences: list[list[Span]] = [[]]
    waiting: tuple[str, ...] = ()
    for span in spans:
        if "stop" in span.joiners:
            sentences.append([])
        waiting += span.joiners
        sentences[-1].append(Span(span.text, span.role, waiting))
        waiting = waiting if span.role == "filler" else ()
    return sentences


def _last_joiners(spans: Sequence[Span]) -> list[str]:
    """The joiners that no order or ban follows."""
    last = max((i for i, span in enumerate(spans) if span.role in ("order", "name", "ban")), default=-1)
    return [joiner for span in spans[last + 1 :] for joiner in span.joiners]


def _is_verbless(span: Span) -> bool:
    return span.role == "name" or bool(_VERBLESS.match(span.text) and not _LOSS.match(span.text))


def _is_dependent(sentence: list[Span], i: int) -> bool:
    """Whether it needs a main clause, as "via the hall" does. "Would you mind going" is an order by itself."""
    span = sentence[i]
    is_polite = i > 0 and sentence[i - 1].text.endswith("you mind")
    return bool({"before", "after"} & set(span.joiners) or (_DEPENDENT.match(span.text) and not is_polite))


def _begins_with_a_look(spans: Sequence[Span]) -> bool:
    first = next((each for each in spans if each.role in ("order", "ban")), None)
    return bool(first and first.role == "order" and _LOOK.match(first.text))


def _check_is_reason(sentence: list[Span], i: int, said: list[Span], is_checked: bool) -> None:
    """A remark may take an order back, or show that it is only quoted. So it must be marked as a reason.

    News of a thing needs no mark if it `is_checked`, as in "someone says the printer is jammed. Have a look."
    """
    text = _HEARSAY.sub("", sentence[i].text) if is_checked else sentence[i].text
    later = sentence[i + 1 :]
    leads_up = not said and any(_REQUEST.match(each.text) for each in later if each.role == "filler")
    is_of_ban = said[-1].role == "ban" if said else all(each.role != "order" for each in later) and any(later)
    is_marked = _REASON.match(text) or any("so" in each.joiners for each in later[:1])
    leads_up |= not said and bool(_OWN_NEWS.match(text) or (is_checked and _NEWS.match(text)))
    is_reason = (is_marked or leads_up or is_of_ban) and not _BEYOND_A_REASON.search(text)
    is_doubtful = speaks_against(text) or _BEYOND_A_MOTIVE.search(text)
    if not _MOOD.fullmatch(text) and (is_doubtful or not (is_reason or _MOTIVE.match(text))):
        raise NoPlainOrder(text, "It is a remark, and may change the order. Leave it out.")


def _check_is_order(sentence: list[Span], i: int, said: list[Span], is_request: bool) -> None:
    span = sentence[i]
    joiners = set(sentence[i].joiners)
    if speaks_against(span.text):
        raise NoPlainOrder(span.text, "It has a word against it. Give the order and the ban in a sentence each.")
    is_timed = bool(joiners & {"before", "after"})
    if (_STATEMENT.match(span.text) and not is_timed) or (_LOSS.match(span.text) and not is_request):
        raise NoPlainOrder(span.text, "It is a statement, and no order. Say what to do, such as 'go to' or 'find'.")
    follows_ban = bool(said) and said[-1].role == "ban"
    if _is_verbless(span):
        if follows_ban and "rather" not in joiners:
            raise NoPlainOrder(span.text, "It may belong to the ban. Give it a verb, such as 'go to' or 'avoid'.")
        adds = any(each.text in _ADDING for each in sentence)
        is_joined = "stop" not in joiners or bool(joiners & {"and", "then", "rather"}) or adds
        if not (is_joined if said else is_request or _leads_to_an_order(sentence[i + 1 :])):
            raise NoPlainOrder(span.text, "A name alone is no order. Say what to do, such as 'go to' or 'find'.")
    elif span.role == "order" and _is_dependent(sentence, i):
        has_order = any(each.role == "order" and not _is_dependent(sentence, at) for at, each in enumerate(sentence))
        has_main = has_order or any(each.role == "name" for each in sentence)
        if follows_ban and said[-1] in sentence:
            raise NoPlainOrder(span.text, "It may belong to the ban. Give the order in a sentence of its own.")
        if not has_main:
            raise NoPlainOrder(span.text, "It is only a part of an order. Say what to do.")


def _leads_to_an_order(later: list[Span]) -> bool:
    """As in "kitchen, take a photo" and "kitchen, then the study, then come back"."""
    later = [each for each in later if each.role != "filler"]
    if not (later and all(each.role in ("order", "name", "logic") for each in later)):
        return False
    has_verb = any(each.role == "order" and not each.text.startswith(("to ", "into ")) for each in later)
    return has_verb and ("then" in later[0].joiners or bool(_ON_THE_SPOT.search(later[0].text)))


def _check_is_not_negated(sentence: list[Span], i: int) -> None:
    """A negation reaches to the end of its sentence, unless the words after it set an order against it."""
    earlier = [each for each in sentence[:i] if each.role in ("order", "name", "ban")]
    if not (earlier and earlier[-1].role == "ban"):
        return
    ban = next((each for each in reversed(earlier) if each.role == "ban" and _NEGATED_VERB.search(each.text)), None)
    span = sentence[i]
    joiners = set(sentence[i].joiners)
    if ban is None or joiners & {"but", "so", "rather"}:
        return
    if joiners == {"mark", "then"} and earlier[0].role == "order":  # "go to the bed, don't cross the rug, then return"
        return
    later = [each for each in sentence[i + 1 :] if each.role in ("order", "name")]
    is_contrast = span.text.split()[0] in (*ban.text.split(), "come") or sentence[i - 1].text in _CONTRASTS
    is_list = any("mark" in each.joiners and "then" not in each.joiners for each in later)
    if joiners - {"mark"} or is_list or not is_contrast:
        raise NoPlainOrder(span.text, f"'{ban.text}' may forbid it too. Give the order in a sentence of its own.")
