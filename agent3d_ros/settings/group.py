"""The base of every group of settings."""

import re
from collections.abc import Iterable
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict

GroupT = TypeVar("GroupT", bound="Group")
FLAG_NAMES = {"from_s": "--from", "until_s": "--until"}  # where a flag is not named as its setting is


class Group(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, str_strip_whitespace=True)

    def changed(self: GroupT, **changes: Any) -> GroupT:
        """A copy with some values replaced. They are checked as a user's are."""
        return self.model_validate(dict(self) | changes)

    def only(self, group: type[GroupT]) -> GroupT:
        """The values of one of the groups that these settings include, so that a stage can read no others."""
        return group.model_validate({name: getattr(self, name) for name in group.model_fields})


def fields_of(groups: Iterable[type[Group]]) -> dict[str, type[Group]]:
    """Each setting of the groups once, with the first group that has it."""
    found: dict[str, type[Group]] = {}
    for group in groups:
        for name in group.model_fields:
            found.setdefault(name, group)
    return found


def flag_of(name: str) -> str:
    return FLAG_NAMES.get(name) or f"--{name.replace('_', '-')}"


def words_of(given: Any) -> list[str]:
    """Several numbers come as a list from YAML and ROS, and as text with commas or spaces from a flag."""
    return list(map(str, given)) if isinstance(given, list | tuple) else re.findall(r"[^\s,]+", str(given))
