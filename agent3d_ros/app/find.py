"""Object search: on any robot, and in a simulator from a source and a request to a report."""

import json
from collections.abc import Callable
from pathlib import Path

from agent3d_ros.app.parts import Parts
from agent3d_ros.app.simulators import simulated_robot
from agent3d_ros.core.errors import InputError
from agent3d_ros.core.files import replace_file
from agent3d_ros.core.progress import note
from agent3d_ros.mapping.mapper import Mapper
from agent3d_ros.navigation.compass_policy import CompassPolicy
from agent3d_ros.navigation.frontier_policy import FrontierPolicy
from agent3d_ros.navigation.frontier_rater import FrontierRater
from agent3d_ros.navigation.known_places import KnownThingPolicy, RoomPolicy
from agent3d_ros.navigation.navigator import Navigator
from agent3d_ros.navigation.robot import Robot
from agent3d_ros.navigation.search import Policy, SearchResult, SearchStep, search
from agent3d_ros.navigation.target_detector import TargetDetector, known_candidates
from agent3d_ros.navigation.targets import read_request
from agent3d_ros.perception.labels import LabelSet, load_labels
from agent3d_ros.perception.phrases import TextEmbedder
from agent3d_ros.report.search_report import render_search_report
from agent3d_ros.scene.semantic_map import SemanticMap
from agent3d_ros.settings import Settings, load_settings
from agent3d_ros.storage.store import load_map
from agent3d_ros.vlm.client import Vlm


def find(
    source: str | Path, request: str, output: str | Path | None = None, settings: Settings | None = None
) -> SearchResult:
    """Search `source` with a simulated robot, and write the run's report in the folder `output` if one is given."""
    settings, folder = settings or load_settings(), None if output is None else Path(output)
    if folder and (folder.is_file() or ((folder / "report.html").exists() and not (folder / "search.json").exists())):
        raise InputError(f"{folder} holds something else, and is left as it is. Name a new folder.")
    known_map = load_map(settings.known_map) if settings.known_map else None
    with simulated_robot(source, settings) as robot:
        result = search_with(robot, request, settings, known_map, on_step=_tell)
    if folder:
        replace_file(folder / "search.json", json.dumps({"request": request, **result.summary()}, indent=1).encode())
        replace_file(folder / "report.html", render_search_report(request, result).encode())
    return result


def search_with(
    robot: Robot,
    request: str,
    settings: Settings,
    known_map: SemanticMap | None = None,
    on_step: Callable[[SearchStep], None] = lambda step: None,
    cancelled: Callable[[], bool] = lambda: False,
) -> SearchResult:
    """Only bad input is raised; the rest is the result's outcome."""
    if not request.strip():
        raise InputError("The request is empty. Say what to find, such as 'the printer'.")
    mapper = Mapper(settings, known_map.model_labels if known_map else LabelSet(()), start=known_map)
    navigator = Navigator(robot, mapper, settings.shape.radius_m, settings.max_search_s, cancelled)
    by_compass = settings.paper or settings.policy == "compass"
    policy = (
        _compass(navigator, request, settings) if by_compass else _frontier(navigator, request, settings, known_map)
    )
    return search(navigator, policy, settings.max_steps, on_step)


def _compass(navigator: Navigator, request: str, settings: Settings) -> Policy:
    if not settings.vlm_model:
        raise InputError(
            "The compass policy needs a large VLM. Name one with --vlm-model and --vlm-url, or use the frontier "
            "policy, which needs none."
        )
    return CompassPolicy(navigator, request, Vlm.connect(settings))


def _frontier(navigator: Navigator, request: str, settings: Settings, known_map: SemanticMap | None) -> Policy:
    target = read_request(request, load_labels(settings.labels), known_map)
    if known_map and not target.kinds:
        is_a_room = target.object is None
        return RoomPolicy(navigator, target.rooms) if is_a_room else KnownThingPolicy(navigator, target, known_map)
    if settings.labeller == "none":
        raise InputError("A search must name what it sees, so the labeller cannot be none. Leave it at auto.")
    parts, known = Parts(settings, target.labels), known_candidates(known_map, target) if known_map else []
    text = TextEmbedder(settings.embedding_model)
    detector = TargetDetector(target, parts.region_observer(), text, parts.label_rule, known)
    rater = FrontierRater(parts.vlm, target) if settings.vlm_model else None
    return FrontierPolicy(navigator, target, detector, rater, by_distance=settings.policy == "nearest")


def _tell(step: SearchStep) -> None:
    note(f"({step.position[0]:.1f}, {step.position[1]:.1f}) {step.decision}: {step.reason}")
