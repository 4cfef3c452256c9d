"""What a conversation remembers, and the messages that make sense only after an earlier one."""

from dataclasses import dataclass, replace

from agent3d_ros.language.answers.answer import CannotTell
from agent3d_ros.language.answers.asking import Asker, Outcome
from agent3d_ros.language.parsing.tokens import Token
from agent3d_ros.language.query import Phrase, Question
from agent3d_ros.scene.edit import Edit

MEMORY = 20  # turns
_THAT_ONE = Phrase(Token("ONE", None, "one"), "THE")


@dataclass
class Conversation:
    """`last` is the last question that was understood. `proposed` is an edit that waits for the person's yes."""

    last: Question | None = None
    focus: tuple[int, ...] = ()
    options: tuple[int, ...] = ()
    proposed: Edit | None = None

    def reply(self, message: str, asker: Asker) -> Outcome:
        try:
            outcome = self._outcome(message, asker.parse(message), asker)
        except CannotTell as doubt:
            return Outcome(doubt.answer_to(message))
        self.last = outcome.question
        self.focus = outcome.focus
        self.options = outcome.options
        return outcome

    def _outcome(self, message: str, question: Question, asker: Asker) -> Outcome:
        if self.last and (chosen := self._choice(question, asker)):
            return asker.answer(message, self.last, chosen if self._is_about_focus else self.focus, chosen)
        if self.last and self.last.phrases and question.form == "follow_up":
            question = _varied(self.last, question)
        return asker.answer(message, question, self.focus)

    @property
    def _is_about_focus(self) -> bool:
        """Whether the last question said "it" or "the one"."""
        return bool(self.last and any(phrase.head.type in ("IT", "ONE") for phrase in self.last.phrases))

    def _choice(self, question: Question, asker: Asker) -> tuple[int, ...]:
        """The options that "the one in the study" or "in the study" picks, after "Which one is meant?"."""
        if not self.options or question.form not in ("statement", "follow_up") or question.is_claim:
            return ()
        phrase = (question.phrases or (_THAT_ONE,))[0].that(*question.conditions)
        try:
            return tuple(thing.id for thing in asker.resolver(self.options).meant(phrase) if thing.id in self.options)
        except CannotTell:
            return ()


def _varied(last: Question, follow_up: Question) -> Question:
    """The last question, asked of another thing or place."""
    first, *others = last.phrases
    if (follow_up.phrases and not follow_up.phrases[0].is_place) or (first.is_place and follow_up.phrases):
        new = follow_up.phrases[0]
        kept = () if new.conditions or first.is_definite else first.conditions
        return replace(last, phrases=(new.that(*kept), *others))
    if not follow_up.conditions or len(first.conditions) + len(last.conditions) > 1 or last.roles:
        raise CannotTell("it is not clear what that takes the place of. Ask the whole question")
    return replace(last, phrases=(replace(first, conditions=follow_up.conditions), *others), conditions=())
