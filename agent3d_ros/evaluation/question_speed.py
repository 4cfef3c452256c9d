"""The cost of a question that the map answers, against one that needs pictures."""

import time
from pathlib import Path
from typing import Any

from agent3d_ros.app.map import build_map
from agent3d_ros.app.reasoner import Reasoner
from agent3d_ros.core.errors import InputError
from agent3d_ros.evaluation.machine import hardware
from agent3d_ros.language.parser import plural
from agent3d_ros.settings import Settings
from agent3d_ros.storage.store import load_map


def bench_questions(folder: Path | None, settings: Settings) -> dict[str, Any]:
    """The model is loaded beforehand, and no reply comes from the cache."""
    built = load_map(folder) if folder else build_map("demo", settings=settings)
    first, *names = list(dict.fromkeys(thing.label for thing in built.objects))[:5] or [""]
    if not names:
        raise InputError("The map needs objects of two kinds or more.")
    reasoner = Reasoner(built, settings.changed(vlm_cache=False))
    reasoner.ask(f"What colour is the {first}?")

    def seconds(*forms: str) -> float:
        start = time.perf_counter()
        for name in names:
            for form in forms:
                reasoner.ask(form.format(name=name, names=plural(name), first=first))
        return (time.perf_counter() - start) / (len(names) * len(forms))

    by_map = seconds(
        "How many {names} are there?", "How far is the {name} from the {first}?", "What is nearest to the {name}?"
    )
    by_pictures = seconds("What colour is the {name}?")
    return {
        "hardware": hardware(),
        "map_ms": 1000 * by_map,
        "pictures_ms": 1000 * by_pictures,
        "ratio": by_pictures / by_map,
    }
