"""The base of every group of settings."""

from collections.abc import Iterable
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict

Own = TypeVar("Own", bound="Group")


class Group(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, str_strip_whitespace=True)

    def changed(self: Own, **changes: Any) -> Own:
        """A copy with some values replaced. They are checked as a user's are."""
        return self.model_validate(dict(self) | changes)


def fields_of(groups: Iterable[type[Group]]) -> dict[str, type[Group]]:
    """Each setting of the groups once, with the first group that has it."""
    found: dict[str, type[Group]] = {}
    for group in groups:
        for name in group.model_fields:
            found.setdefault(name, group)
    return found
