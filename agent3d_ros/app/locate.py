"""`locate` on a stored map, from a cold start."""

import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING

import agent3d_ros
from agent3d_ros.perception.embedders.phrases import query_embedder

if TYPE_CHECKING:
    from agent3d_ros.language.locating import Match


def locate_in_folder(folder: Path, phrase: str, count: int) -> list["Match"]:
    """The text model loads while the map opens. If that fails, `locate` tries again, and raises the error."""
    with ThreadPoolExecutor(1) as pool:
        pool.submit(_embed, folder, phrase)
        return agent3d_ros.locate(agent3d_ros.load_map(folder), phrase, count)


def _embed(folder: Path, phrase: str) -> None:
    model = json.loads((folder / "manifest.json").read_bytes())["models"]["embeddings"]
    query_embedder(model).phrases([phrase.strip()])
