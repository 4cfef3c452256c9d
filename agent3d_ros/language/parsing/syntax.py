"""Runs grammar.lark on a question's tokens."""

import re
from collections.abc import Iterator, Sequence
from copy import copy
from functools import cache
from pathlib import Path
from typing import Any

import lark

from agent3d_ros.language.parsing.tokens import Token


def syntax_tree(tokens: Sequence[Token]) -> lark.Tree:
    """Raises lark.UnexpectedInput. Earley's time grows with the rules that it predicts, so it gets only usable ones."""
    present = {token.type for token in tokens}
    frontend = copy(grammar().parser)
    frontend.parser = copy(frontend.parser)
    frontend.parser.predictions = {
        symbol: [rule for rule, terminals in rules if terminals <= present] for symbol, rules in _predictions().items()
    }
    return frontend.parse(tokens)


class _TokenFeed(lark.lexer.Lexer):
    """Hands Lark the tokens that the lexicon has made."""

    def __init__(self, _: Any) -> None:
        pass

    def lex(self, tokens: Any) -> Iterator[lark.Token]:  # type: ignore[override]
        return (lark.Token(token.type, token) for token in tokens)


@cache
def grammar() -> Any:
    rules = Path(__file__).with_name("grammar.lark").read_text(encoding="utf-8")
    terminals = sorted(set(re.findall(r"\b[A-Z]+\b", re.sub("//.*", "", rules))))
    return lark.Lark(f"{rules}\n%declare {' '.join(terminals)}", lexer=_TokenFeed, maybe_placeholders=False)


@cache
def _predictions() -> dict[Any, list[tuple[Any, set[str]]]]:
    """The rules that each symbol may begin with, and the terminals that each of them needs."""
    return {
        symbol: [(rule, {each.name for each in rule.expansion if each.is_term}) for rule in rules]
        for symbol, rules in grammar().parser.parser.predictions.items()
    }
