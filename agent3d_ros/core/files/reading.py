"""Reading the text, JSON and YAML files that people type. Each error names the file, and the line if it can."""

import json
import re
from collections import Counter
from pathlib import Path
from typing import Any

import yaml

from agent3d_ros.core.errors import InputError
from agent3d_ros.core.limits import MAX_TEXT_BYTES, MAX_YAML_BYTES, MAX_YAML_VALUES


def read_bytes(path: Path, at_most: int = MAX_TEXT_BYTES) -> bytes:
    try:
        with path.open("rb") as stream:
            content = stream.read(at_most + 1)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    if len(content) > at_most:
        raise InputError(f"{path} is larger than {at_most / 1e6:g} MB, the limit for such a file. Check the path.")
    return content


def read_text(path: Path, at_most: int = MAX_TEXT_BYTES) -> str:
    try:
        return read_bytes(path, at_most).decode("utf-8-sig").replace("\r\n", "\n")
    except UnicodeDecodeError as error:
        raise _not_utf8(path, error.object, error.start) from error


def _not_utf8(path: Path, content: bytes, position: int) -> InputError:
    line = content.count(b"\n", 0, position) + 1
    return InputError(f"{path}, line {line}: this is not UTF-8 text. Save the file as UTF-8 and try again.")


def read_json(path: Path) -> Any:
    def once_each(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        unique = dict(pairs)
        if len(unique) < len(pairs):
            twice = Counter(key for key, _ in pairs).most_common(1)[0][0]
            raise InputError(f"{path} has an entry with '{twice}' twice. Keep one.")
        return unique

    try:
        return json.loads(read_bytes(path), object_pairs_hook=once_each)
    except UnicodeDecodeError as error:
        raise _not_utf8(path, error.object, error.start) from error
    except json.JSONDecodeError as error:
        raise InputError(f"{path}, line {error.lineno}: {error.msg}. It must be JSON.") from error
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} cannot be read ({error}). It must be JSON.") from error


class _TextLoader(yaml.SafeLoader):
    """Leaves values as text. YAML itself would read `no` as false, `1.10` as 1.1 and `012` as ten."""


for _kind in ("bool", "int", "float", "timestamp"):
    _TextLoader.add_constructor(f"tag:yaml.org,2002:{_kind}", lambda loader, node: node.value)


def read_yaml(path: Path) -> Any:
    return _yaml(path, yaml.SafeLoader)[0]


def read_opencv_yaml(path: Path) -> Any:
    """With its values as text. OpenCV adds a first line and a tag that are not YAML's."""
    return _yaml(path, _TextLoader, without=rb"%YAML:1\.\d|!!opencv-matrix")[0]


def read_yaml_as_text(path: Path) -> tuple[Any, dict[str | int, int]]:
    """A document whose values are left for a schema to convert, and the line of each of its keys or items."""
    document, root = _yaml(path, _TextLoader)
    if isinstance(root, yaml.MappingNode):
        return document, {key.value: key.start_mark.line + 1 for key, _ in root.value}
    items = root.value if isinstance(root, yaml.SequenceNode) else []
    return document, {i: item.start_mark.line + 1 for i, item in enumerate(items)}


def _yaml(path: Path, kind: type[yaml.SafeLoader], without: bytes = b"") -> tuple[Any, yaml.Node | None]:
    try:
        content = read_bytes(path, MAX_YAML_BYTES)
        loader = kind(re.sub(without, b"", content) if without else content)
        if (root := loader.get_single_node()) is None:
            return None, None
        _check_yaml(root, path)
        return loader.construct_document(root), root
    except yaml.reader.ReaderError as error:
        raise _not_utf8(path, content, error.position) from None
    except yaml.MarkedYAMLError as error:  # its own text quotes the line, which may hold an API key
        lines = sorted({mark.line + 1 for mark in (error.context_mark, error.problem_mark) if mark})
        raise InputError(
            f"{path}, line {' to '.join(map(str, lines))}: {error.problem}. "
            "It must be YAML: use spaces and no tabs, and put single quotes round a value that holds ':' or '\\'."
        ) from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} cannot be read ({error}). It must be YAML.") from error


def _check_yaml(root: yaml.Node, path: Path) -> None:
    """PyYAML lets the last of two keys win, and lets aliases multiply."""
    waiting = [root]
    count = 0
    while waiting:
        node = waiting.pop()
        if isinstance(node, yaml.ScalarNode):
            continue
        count += len(node.value)
        if count > MAX_YAML_VALUES:
            raise InputError(f"{path} holds more than {MAX_YAML_VALUES:,} values, counting its aliases. Shorten it.")
        if isinstance(node, yaml.SequenceNode):
            waiting += node.value
            continue
        seen = set()
        for key, value in node.value:
            waiting += [key, value]
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen:
                    raise InputError(f"{path}, line {key.start_mark.line + 1}: '{key.value}' is given twice. Keep one.")
                seen.add(key.value)
