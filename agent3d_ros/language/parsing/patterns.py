"""Matching words against the wordings of instructions.yaml."""

import re
from collections.abc import Callable, Iterator, Mapping
from functools import cache
from typing import Any

from agent3d_ros.language.parsing.tokens import Words

Choice = tuple[tuple["str | Choice", ...], ...]  # options, each a run of words, slots, phrases and further choices
Filled = tuple[tuple[str, Any], ...]  # each slot's name and value
SlotReader = Callable[[str, int], Iterator[tuple[int, Any]]]  # from a name and a start to each end and value


@cache
def compiled(pattern: str) -> Choice:
    return _choice(iter(re.findall(r"[()\[\]|]|[^\s()\[\]|]+", pattern)))


def _choice(items: Iterator[str]) -> Choice:
    options: list[list[str | Choice]] = [[]]
    for item in items:
        if item in ")]":
            break
        if item == "|":
            options.append([])
        elif item == "(":
            options[-1].append(_choice(items))
        elif item == "[":
            options[-1].append((*_choice(items), ()))
        else:
            options[-1].append(item)
    return tuple(map(tuple, options))


class Matcher:
    def __init__(self, words: Words, phrases: Mapping[str, str], read_slot: SlotReader) -> None:
        self._words = words
        self._phrases = phrases
        self._read_slot = read_slot
        self._known: dict[tuple[str, int], dict[int, Filled]] = {}

    def matches(self, pattern: str, start: int) -> dict[int, Filled]:
        """By where they end. Of two that end together, the one whose first slot is shorter."""
        if (pattern, start) not in self._known:
            self._known[pattern, start] = self._of_choice(compiled(pattern), start)
        return self._known[pattern, start]

    def _of_choice(self, choice: Choice, start: int) -> dict[int, Filled]:
        found: dict[int, Filled] = {}
        for option in choice:
            reached: dict[int, Filled] = {start: ()}
            for item in option:
                before = reached
                reached = {}
                for at in sorted(before):
                    reached = {end: before[at] + more for end, more in self._of_item(item, at).items()} | reached
            found = reached | found
        return found

    def _of_item(self, item: str | Choice, start: int) -> dict[int, Filled]:
        if not isinstance(item, str):
            return self._of_choice(item, start)
        if item.startswith("<"):
            return self.matches(self._phrases[item[1:-1]], start)
        if item.startswith("{"):
            return {end: ((item[1:-1], value),) for end, value in self._read_slot(item[1:-1], start)}
        return {start + 1: ()} if self._words[start : start + 1] == (item,) else {}
