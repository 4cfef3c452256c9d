"""Scripted replies to the two requests that read an instruction."""

from support.server import completion


def screening(*limits, intent="order"):
    """Each limit is its words, its effect and perhaps a place."""
    entries = [dict(zip(("words", "effect", "place"), limit, strict=False)) for limit in limits]
    return completion({"english": "...", "limits": entries, "intent": intent})


def step(kind, place, words, **fields):
    return {"kind": kind, "place": place, "words": words, **fields}


def plan(*steps, aside=(), refusal="", **block):
    return completion({"blocks": [{"steps": steps, **block}] if steps else [], "set_aside": aside, "refusal": refusal})
