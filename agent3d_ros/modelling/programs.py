"""Finding the OpenSCAD program in a model's reply."""

import json
import re
from contextlib import suppress

_FENCED = re.compile(r"^[^\n`]*```+[ \t]*[\w+-]*[ \t]*\n(.*?)(?:```|\Z)", re.DOTALL | re.MULTILINE)
_INLINE = re.compile(r"```(?:(?:open)?scad\b)?(.*?)```", re.IGNORECASE)
_FIRST_LINE = re.compile(
    r"^[ \t]*(?://|/\*|\{|(?:include|use)\s*<|(?:module|function)\s+\w+\s*\(|(?:for|if|let)\s*\("
    r"|\$?\w+\s*=|[#%!*]?[a-z_]\w*\(|[a-z_]\w*\s+\(.*[;{)]\s*$)",
    re.MULTILINE,
)
_LINE_END = re.compile(r"(?:[;}]|\*/)[ \t]*(?://.*)?$", re.MULTILINE)


def find_program(reply: str) -> str:
    """The program, be it fenced, bare among prose or a field of a JSON object. Empty if there is none."""
    reply = reply.replace("\r\n", "\n")
    if program := _from_json(reply):
        return program
    blocks = _FENCED.findall(reply) or _INLINE.findall(reply) or [reply]
    programs = [_from_json(block) or _trimmed(block, among_prose=block == reply) for block in blocks]
    # Replies quote the old program before the new one, and add short examples after it.
    longest = max(map(len, programs))
    return next(program for program in reversed(programs) if 2 * len(program) >= longest)


def _from_json(text: str) -> str:
    with suppress(ValueError, RecursionError):
        if isinstance(fields := json.loads(text), dict):
            return max((find_program(value) for value in fields.values() if isinstance(value, str)), key=len)
    return ""


def _trimmed(text: str, among_prose: bool) -> str:
    if among_prose:
        if not (first := _FIRST_LINE.search(text)):
            return ""
        ends = [found.end() for found in _LINE_END.finditer(text, first.start())]
        rest = text[ends[-1] :] if ends else ""
        # A last statement that is cut off stays, so that OpenSCAD reports it.
        text = text[first.start() : ends[-1] if ends and not _FIRST_LINE.search(rest) else None]
    return text.strip() + "\n" if "(" in text or "<" in text else ""
