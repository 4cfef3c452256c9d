"""A person's correction of a map, before it is made."""

from dataclasses import dataclass
from typing import Literal

Action = Literal["name", "label", "merge", "remove", "name-room"]


@dataclass(frozen=True)
class Edit:
    """`target` is an object's id, or a room's for name-room. An empty `text` clears a name. `other` is merged in."""

    action: Action
    target: int
    text: str = ""
    other: int | None = None

    @property
    def words(self) -> str:
        """As on the command line."""
        value = {"merge": str(self.other), "remove": ""}.get(self.action, repr(self.text))
        return f"{self.action} {self.target} {value}".strip()
