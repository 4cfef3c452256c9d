"""JSON replies: the schema that asks for one, and reading it back."""

import json
import math
import re
from collections.abc import Mapping, Sequence
from itertools import islice
from typing import Any, TypeVar

from pydantic import BaseModel, BeforeValidator, ValidationError

Shape = TypeVar("Shape", bound=BaseModel)
AnyCase = BeforeValidator(lambda word: word.strip().lower() if isinstance(word, str) else word)
_MAX_CHOICES = 250  # OpenAI limits the total length of longer enums


def strict_schema(shape: type[BaseModel], choices: Mapping[str, Sequence[Any]]) -> dict[str, Any]:
    """A schema with no references and no optional fields, which every server takes. `choices` limits fields by name."""
    root = shape.model_json_schema()

    def build(node: dict[str, Any], name: str) -> dict[str, Any]:
        node = root["$defs"][node["$ref"].rpartition("/")[2]] if "$ref" in node else node
        built = {key: node[key] for key in ("type", "enum", "minimum", "maximum") if key in node}
        if "const" in node:
            built["enum"] = [node["const"]]
        elif "anyOf" in node:
            built["anyOf"] = [build(one, name) for one in node["anyOf"]]
        elif "properties" in node:
            fields = {key: build(value, key) for key, value in node["properties"].items()}
            built |= {"properties": fields, "required": list(fields), "additionalProperties": False}
        elif "items" in node:
            built["items"] = build(node["items"], name)
        elif node.get("type") in ("integer", "number") and choices.get(name):  # Gemini takes enums of strings alone
            built |= {"minimum": min(choices[name]), "maximum": max(choices[name])}
        elif node.get("type") != "null" and 0 < len(choices.get(name, ())) <= _MAX_CHOICES:
            built["enum"] = list(choices[name])
        return built

    return {"title": shape.__name__, **build(root, "")}


def without_thoughts(text: str) -> str:
    return text.rpartition("</think>")[2].partition("<think>")[0].strip()


def _finite(number: str) -> float:
    value = float(number)
    if not math.isfinite(value):
        raise ValueError(f"{number} is no number")
    return value


# Not strict: models that write code or paragraphs put bare line breaks in strings.
_DECODER = json.JSONDecoder(strict=False, parse_float=_finite, parse_constant=_finite)


def is_whole_json(text: str) -> bool:
    """Some servers pad a finished object with blanks until the tokens run out."""
    try:
        return isinstance(_DECODER.decode(without_thoughts(text)), dict)
    except (ValueError, RecursionError):
        return False


def parse(text: str, shape: type[Shape]) -> Shape:
    """The first JSON object of this shape in `text`, whatever prose or fence surrounds it."""
    text = without_thoughts(text)
    problem = None
    for brace in islice(re.finditer(r"\{", text), 50):
        try:
            value = _DECODER.raw_decode(text, brace.start())[0]
            # An escape may name half a character, which no file or terminal takes.
            whole = json.dumps(value, ensure_ascii=False).encode(errors="replace")
            return shape.model_validate(json.loads(whole))
        except ValidationError as error:
            first = error.errors()[0]
            problem = problem or f"{'.'.join(map(str, first['loc']))}: {first['msg']}"
        except (ValueError, RecursionError):
            problem = problem or "the JSON is incomplete or malformed"
    raise ValueError(problem or "the reply holds no JSON object")
