"""The typed query that a question becomes, and the phrase for things that questions, orders and corrections share."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

from agent3d_ros.language.parsing.tokens import Token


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
    text: str = field(default="", compare=False)

    @property
    def is_place(self) -> bool:
        return self.head.type in ("ROOM", "ROOMS", "HOME")

    @property
    def is_definite(self) -> bool:
        return self.determiner in ("THE", "THAT") or self.head.type in ("NAME", "SPOT", "IT", "ME")

    @property
    def is_many(self) -> bool:
        return self.determiner == "ALL" or self.head.is_plural or self.head.text in ("rooms", "ones", "them")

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

    def with_phrases(self, change: Callable[[Phrase], Phrase]) -> "Question":
        """With each of its phrases changed, the inner ones first."""

        def changed(value: Any) -> Any:
            if isinstance(value, tuple):
                return tuple(map(changed, value))
            if isinstance(value, Condition):
                return replace(value, others=changed(value.others))
            if isinstance(value, Phrase):
                return change(replace(value, traits=changed(value.traits), conditions=changed(value.conditions)))
            return value

        roles = {name: changed(role) for name, role in self.roles.items()}
        return replace(self, phrases=changed(self.phrases), conditions=changed(self.conditions), roles=roles)
