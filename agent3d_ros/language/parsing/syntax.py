"""The best reading of a text by grammar.lark, from Lark's Earley parser."""

import re
from collections.abc import Iterator
from copy import copy
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import lark
from lark.parsers.earley_forest import ForestSumVisitor, TokenNode

from agent3d_ros.language.parsing.lattice import Lattice
from agent3d_ros.language.parsing.lexicon import Lexeme
from agent3d_ros.language.parsing.tokens import Token

_STARTS = ["asked", "orders", "place", "correction", "reference", "coded"]


class NoParse(Exception):
    """No reading goes past the word `at`."""

    def __init__(self, at: int) -> None:
        self.at = at


@dataclass(frozen=True)
class Node:
    """A rule of the grammar, with what it was made of."""

    rule: str
    parts: tuple["Node | Lexeme", ...]
    lattice: Lattice

    @property
    def tokens(self) -> list[Token]:
        return [part.token for part in self.parts if isinstance(part, Lexeme)]

    @property
    def words(self) -> dict[str, Token]:
        return {token.type: token for token in self.tokens}

    def branches(self, *rules: str) -> list["Node"]:
        return [part for part in self.parts if isinstance(part, Node) and (part.rule in rules or not rules)]

    def leaves(self) -> Iterator[Lexeme]:
        for part in self.parts:
            yield from part.leaves() if isinstance(part, Node) else [part]

    @property
    def span(self) -> tuple[int, int]:
        leaves = list(self.leaves())
        return leaves[0].start, leaves[-1].stop

    @property
    def text(self) -> str:
        return self.lattice.said(*self.span)

    @property
    def as_typed(self) -> str:
        return self.lattice.as_typed(*self.span)


def parse(lattice: Lattice) -> Node:
    """Raises NoParse. Earley's time grows with the rules that it predicts, so it gets only usable ones."""
    present = {kind for edges in lattice.next for kind in edges}
    earley = copy(grammar().parser.parser)
    earley.predictions = {
        symbol: [rule for rule, terminals in rules if terminals <= present] for symbol, rules in _predictions().items()
    }
    earley.term_matcher = lambda terminal, _, at: lattice.next[at].get(terminal.name)
    earley.forest_sum_visitor = _ScoreSum
    try:  # Lark steps through a text, so it gets one character for each word
        return _node(
            earley.parse("." * len(lattice.next), lattice.mode if lattice.mode in _STARTS else "orders"), lattice
        )
    except lark.UnexpectedInput as error:
        raise NoParse((error.pos_in_stream or 0) if isinstance(error, lark.UnexpectedCharacters) else 0) from None


def _node(tree: lark.Tree, lattice: Lattice) -> Node:
    parts = (_node(child, lattice) if isinstance(child, lark.Tree) else child.value for child in tree.children)
    return Node(str(tree.data), tuple(parts), lattice)


class _ScoreSum(ForestSumVisitor):
    def visit_packed_node_out(self, node: Any) -> None:
        if isinstance(node.right, TokenNode):
            node.right.priority = node.right.token.value.score
        super().visit_packed_node_out(node)


@cache
def grammar() -> Any:
    rules = Path(__file__).with_name("grammar.lark").read_text(encoding="utf-8")
    terminals = [f'{name}: "{name}"' for name in sorted(set(re.findall(r"\b[A-Z]+\b", re.sub("//.*", "", rules))))]
    return lark.Lark("\n".join([rules, *terminals]), start=_STARTS, maybe_placeholders=False)


@cache
def _predictions() -> dict[Any, list[tuple[Any, set[str]]]]:
    """The rules that each symbol may begin with, and the terminals that each of them needs."""
    needs = {rule: {each.name for each in rule.expansion if each.is_term} for rule in grammar().rules}
    return {
        symbol: [(rule, needs[rule]) for rule in own] for symbol, own in grammar().parser.parser.predictions.items()
    }
