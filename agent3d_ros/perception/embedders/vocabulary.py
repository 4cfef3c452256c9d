"""A BPE tokenizer that starts at once. SigLIP 2's has 256,000 pieces, and takes seconds to load.

Only the pieces that occur in a text can become its tokens, so a tokenizer of those alone gives the same result.
"""

import json
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from tokenizers import Tokenizer

from agent3d_ros.core.geometry.camera import Array


def vocabulary_tables(tokenizer: Tokenizer) -> dict[str, Array]:
    """`frame` is the tokenizer with only its special pieces and its byte pieces.

    A row of `merges` has the ids of two pieces, and of the piece that they merge into.
    """
    frame = json.loads(tokenizer.to_str())
    ids = frame["model"]["vocab"]
    merges = frame["model"]["merges"]
    always = [token["content"] for token in frame["added_tokens"]] + [f"<0x{byte:02X}>" for byte in range(256)]
    frame["model"] |= {"vocab": {piece: ids[piece] for piece in always if piece in ids}, "merges": []}
    pieces = sorted(ids)
    return {
        "frame": np.frombuffer(json.dumps(frame).encode(), np.uint8),
        "pieces": np.array(pieces),
        "piece_ids": np.array([ids[piece] for piece in pieces], np.int32),
        "merges": np.array([(ids[left], ids[right], ids[left + right]) for left, right in merges], np.int32),
    }


class Vocabulary:
    def __init__(self, tables: Mapping[str, Array]) -> None:
        self._tables = tables
        self._frame = tables["frame"].tobytes()
        self._normalizer = Tokenizer.from_buffer(self._frame).normalizer

    def token_ids(self, texts: Sequence[str]) -> Array:
        ids = self._pieces_in(texts)
        pieces = {number: piece for piece, number in ids.items()}
        merges = self._tables["merges"]
        used = merges[np.isin(merges[:, 2], list(pieces))].tolist()
        frame = json.loads(self._frame)
        frame["model"]["vocab"] |= ids
        frame["model"]["merges"] = [(pieces[left], pieces[right]) for left, right, _ in used]
        tokenizer: Any = Tokenizer.from_str(json.dumps(frame))
        return np.array([tokenizer.encode(text).ids for text in texts])

    def _pieces_in(self, texts: Sequence[str]) -> dict[str, int]:
        known = self._tables["pieces"]
        lengths = range(1, known.itemsize // np.dtype("U1").itemsize + 1)
        normalized = [self._normalizer.normalize_str(text) for text in texts]
        parts = list({text[i : i + length] for text in normalized for i in range(len(text)) for length in lengths})
        places = np.searchsorted(known, np.array(parts, known.dtype)).clip(max=len(known) - 1)
        found = zip(parts, known[places].tolist(), self._tables["piece_ids"][places].tolist(), strict=True)
        return {part: number for part, piece, number in found if part == piece}
