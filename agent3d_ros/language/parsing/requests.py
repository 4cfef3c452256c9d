"""Reading a request to find one thing. It is read as an instruction if it is one, and loosely if not."""

import re
from dataclasses import replace

from agent3d_ros.core.errors import InputError
from agent3d_ros.language.answers.asking import Asker
from agent3d_ros.language.grounding import Grounding
from agent3d_ros.language.parsing.destinations import Destination, without_side
from agent3d_ros.language.parsing.instructions import TaskStep, read_instruction
from agent3d_ros.language.parsing.mentions import Noun, Sentence
from agent3d_ros.language.parsing.orders import NoPlainOrder, NotUnderstood, is_plain_request
from agent3d_ros.language.parsing.parser import Condition, Phrase
from agent3d_ros.language.parsing.tokens import Token, words_of

_OPENING = re.compile(r"^\W*(?:please\W+)?(?:(?:find|fetch|bring|get|locate|(?:look|search) for|\w+ to)\b\W*)?", re.I)
# All that may stand before the thing's name, and the words that may follow it.
_BEFORE_NAME = re.compile(
    r"(?:(?:hey|hi|ok|okay|please|robot|(?:can|could|would|will) you|i (?:need|want|would like)(?: you to)?)\W+)*"
    r"(?:(?:find|fetch|bring|get|locate|show|(?:look|search|i am looking) for|(?:go|drive|head|take me) to|"
    r"where(?: is| are|'s)) (?:me |us )?)?"
    r"(?:(?:the|an?|my|our|some|any|that|this) )?(?:(?:big|large|tall|long|wide) )?"
)
_AFTER_NAME = re.compile(
    r"\W*(?:$|(?:in|on|at|by|near|next|beside|under|behind|from|with|of|"
    r"to me|to us|for|that \w+|which \w+|please|thanks)\b)"
)


def read_request(request: str, asker: Asker) -> list[TaskStep]:
    """What to keep away from, and then one search."""
    if not request.strip():
        raise InputError("The request is empty. Say what to find, such as 'the printer'.")
    try:
        steps = read_instruction(request, asker, is_request=True)
    except NotUnderstood as refusal:
        if isinstance(refusal, NoPlainOrder) or not is_plain_request(request):
            raise
        return [TaskStep("search", request, _loosely(request, asker.ground))]
    goal = next((each for each in steps if each.kind in ("go_to", "search")), None)
    if goal is None:
        raise _no_thing(request)
    at = steps.index(goal)
    if goal.place and goal.place.is_room and steps[at + 1 : at + 2] and steps[at + 1].kind == "search":
        goal = steps[at + 1]  # "go to the study and find the cup"
    return [*(each for each in steps[:at] if each.kind == "keep_away"), goal]


def _no_thing(request: str) -> InputError:
    return InputError(f"'{request}' names nothing to find. Name a thing, such as 'the printer'.")


def _loosely(request: str, ground: Grounding) -> Destination:
    """The first thing that it names, with its colour and its room."""
    text, bearing = without_side(request)
    sentence = ground.read(text)
    if not (sentence.nouns or sentence.places):  # a bare name, with no article to mark it
        sentence = ground.read(f"the {_OPENING.sub('', text)}")
    room = next((token for token in ground.lexicon.tokens(text) if token.type == "ROOM"), None)
    nouns = [noun for noun in ground.things(sentence) if not (room and noun.text == room.text)]
    if not nouns:
        raise _no_thing(request)
    first = nouns[0]
    words = sentence.text
    if not (_BEFORE_NAME.fullmatch(words[: first.start]) and _AFTER_NAME.match(words[first.end :])):
        raise NoPlainOrder(request, "Name the thing to find, such as 'the printer in the study'.")
    noun = _sought(nouns, sentence)
    if noun.object is not None:
        return Destination(noun.text, Phrase(Token("NAME", noun.object, noun.text)))
    place = Destination(f"the {noun.text}", _phrase_of(noun, ground))
    spelt = " ".join(words_of(text))
    if room and re.search(rf"\b(?:in|inside|from|of) (?:the |my |our )?{re.escape(room.text)}\b", spelt):
        place = place.within(Destination(f"the {room.text}", Phrase(room, "THE")))
    return replace(place, bearing=bearing)


def _phrase_of(noun: Noun, ground: Grounding) -> Phrase:
    colors = [token for token in ground.lexicon.tokens(noun.text) if token.type == "COLOR"][:1]
    if noun.label is None:
        words = [word for word in noun.text.split() if not (colors and word == colors[0].text)]
        head = Token("WORD", None, " ".join(words))
    else:
        label = ground.map.labels[noun.label]
        head = Token("THING", ground.queries.kinds.named(label), label)
    return Phrase(head, "THE", traits=tuple(Condition("COLOR", each.value) for each in colors))


def _sought(nouns: list[Noun], sentence: Sentence) -> Noun:
    """To bring a document from the printer, a robot goes to the printer."""
    known = (noun for noun in nouns[1:] if noun.label is not None or noun.object is not None)
    return next((noun for noun in known if "from" in sentence.text[: noun.start].split()[-2:]), nouns[0])
