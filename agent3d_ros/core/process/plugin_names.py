"""Telling a plug-in's name from a model's. The settings need this, so it imports no library."""

import re

_DOTTED = r"[^\W\d]\w*(?:\.[^\W\d]\w*)*"


def is_plugin_name(name: str) -> bool:
    """MODULE:FACTORY. No name on the model hub has a colon."""
    return re.fullmatch(f"{_DOTTED}:{_DOTTED}", name) is not None
