"""What only a picture shows, read by local models. They guess freely, so they are believed only where views agree."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from agent3d_ros.core.errors import InputError
from agent3d_ros.language.answers.answer import CannotTell
from agent3d_ros.language.parsing.tokens import NUMBERS, grammar_words
from agent3d_ros.language.wording import with_the
from agent3d_ros.perception.writing import fullest, read_writing
from agent3d_ros.scene.objects import MapObject
from agent3d_ros.scene.queries.colors import color_share, has_color
from agent3d_ros.scene.queries.queries import Queries
from agent3d_ros.vlm.client import Vlm

MAX_TOKENS = 16
MOST_VIEWS = 3
NEARLY_SHARE = 0.6  # a colour that the model named is believed if this share of the thing's voxels nearly has it
MARGIN = 0.1  # around a thing in its picture, as a share of its size


@dataclass
class SmallModel:
    """For one question. `views` gathers the views that it was shown."""

    queries: Queries
    vlm: Vlm
    views: list[int] = field(default_factory=list)

    def color_of(self, thing: MapObject) -> str:
        """One view is enough if the thing's voxels plainly have that colour."""
        voxels = self.queries.relations.colors(thing)
        said = Counter[str]()
        for reply in self._replies(f"What color is the {thing.likeliest_label}?", thing):
            colors = (grammar_words()["COLOR"].get((word,)) for word in re.findall(r"\w+", reply))
            if color := next(filter(None, colors), None):
                said[color.value] += 1
                fits = has_color(voxels, color.value)
                if fits or said[color.value] > (1 if fits is None else 2):
                    return color.text
        shares = {name: color_share(voxels, name, loosely=True) for name in said}
        if max(shares.values(), default=0) >= NEARLY_SHARE:  # of a teal thing, it says now green and now blue
            return max(shares, key=shares.__getitem__)
        reason = f"the pictures do not agree on the colour of {with_the(thing.title)}"
        raise CannotTell(reason, [thing], guess=max(shares, key=shares.__getitem__, default=None))

    def agreed(self, question: str, thing: MapObject, fits: Callable[[str], bool] = bool) -> str:
        """The reply that two views give."""
        said = Counter[str]()
        for reply in filter(fits, self._replies(question, thing)):
            said[reply] += 1
            if said[reply] > 1:
                return reply
        raise CannotTell(
            f"no two pictures of {with_the(thing.title)} agree on it", [thing], guess=next(iter(said), None)
        )

    def choice(self, thing: MapObject, options: Sequence[str]) -> str:
        """The model is biased by the order of the options, so both orders must give the same reply."""
        asked = (f"Is the {thing.likeliest_label} {a} or {b}?" for a, b in (options, options[::-1]))
        first, second = (self.agreed(question, thing, options.__contains__) for question in asked)
        if first != second:
            raise CannotTell(f"the pictures do not show it clearly of {with_the(thing.title)}", [thing], guess=first)
        return first

    def writing_on(self, thing: MapObject) -> str:
        """The words that two views give, if no view gives more."""
        photos = self.queries.look(thing, MOST_VIEWS, margin=0)
        self.views += [photo.view for photo in photos if photo.view is not None]
        try:
            read = [writing for photo in photos if (writing := read_writing(photo.picture))]
        except InputError as error:
            raise CannotTell(str(error), [thing]) from None
        best = fullest(read)
        if best is None:
            raise CannotTell(f"no writing can be read in the pictures of {with_the(thing.title)}", [thing])
        if sum(writing.text.casefold() == best.text.casefold() for writing in read) < 2:
            reason = f"no two pictures of {with_the(thing.title)} show the same words"
            raise CannotTell(reason, [thing], guess=best.text)
        return best.text

    def _replies(self, question: str, thing: MapObject) -> Iterator[str]:
        prompt = self.vlm.prompt("ask_small", question=question)
        for photo in self.queries.look(thing, MOST_VIEWS, MARGIN):
            if photo.view is not None:
                self.views.append(photo.view)
            yield shorten(self.vlm.text(prompt, [photo.picture], MAX_TOKENS))


def shorten(reply: str) -> str:
    """A small model's sentence as a short answer: "The chair is dark blue." gives "dark blue"."""
    text = re.split(r"(?<!\d)[.\n]|\.(?!\d)", reply.strip().lower().removeprefix("answer:"))[0].strip()
    text = re.sub(r"^(?:the|it|there|they)\b.*?\b(?:is|are|has|have)\b", "", text)
    words = [word for word in text.split() if word not in ("a", "an", "the")]
    return " ".join(str(NUMBERS.index(word)) if word in NUMBERS else word for word in words) or reply.strip()
