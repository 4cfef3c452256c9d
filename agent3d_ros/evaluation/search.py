"""Success and SPL of object search, beside the nearest-frontier baseline."""

import re
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from agent3d_ros.app.batch.jobs import run_jobs
from agent3d_ros.app.batch.scenes import absolute, fingerprint, json_cached
from agent3d_ros.app.find import search_with
from agent3d_ros.app.robot.run import RobotRun
from agent3d_ros.app.robot.simulators import mesh_robot
from agent3d_ros.core.errors import InputError
from agent3d_ros.core.files.own_files import write_own
from agent3d_ros.evaluation.episodes import Episode, draw_episode, shortest_path_m
from agent3d_ros.evaluation.objectnav import ObjectNavEpisode, open_storey, read_episodes
from agent3d_ros.report.search_report import render_search_report
from agent3d_ros.settings import Settings
from agent3d_ros.simulators.scene_truth import truth_of

FLATS = 5
QUICK = 12
AT_VIEW_POINT_M = 0.2
BASELINE = "nearest"
# A name, the file or folder that it depends on, and what makes it.
Entry = tuple[str, str, Callable[[Settings], Episode]]


def drawn_episodes(sources: Sequence[str], count: int, absent: int, small: int = 0) -> list[Entry]:
    """The sources take turns, and so do the flats of `demo`. A shorter set is the start of a longer one."""
    entries: list[Entry] = []
    for kind, total in (("episode", count), ("absent", absent), ("small", small)):
        for number, turn in (divmod(i, len(sources)) for i in range(total)):
            source = absolute(sources[turn])
            flat = number % FLATS * (source == "demo")
            name = f"{turn}-{Path(source).stem}{f'-{flat}' * (source == 'demo')}-{kind}-{number:03d}"
            entries.append((name, source, partial(_draw, source, flat, number, kind)))
    return sorted(entries, key=lambda entry: entry[0])  # so that each scene is opened once


def objectnav_episodes(file: Path, scenes: Path, count: int) -> list[Entry]:
    """`count` of a file's episodes, spread evenly over it."""
    episodes = read_episodes(file.resolve(), scenes.resolve())
    chosen = np.unique(np.linspace(0, len(episodes), count, endpoint=False).astype(int)).tolist()
    return [
        (f"{episodes[i].scene.stem}-episode-{episodes[i].name}", str(episodes[i].scene), partial(_adopt, episodes[i]))
        for i in chosen
    ]


def _adopt(given: ObjectNavEpisode, settings: Settings) -> Episode:
    """The files hold no surfaces, but the spots within a metre of the target from which it is seen."""
    scan, (x, y, _, yaw) = open_storey(given, settings), given.start
    shortest_m = given.shortest_m or shortest_path_m(
        truth_of(scan, settings).occupancy,
        np.array([x, y]),
        given.view_points,
        AT_VIEW_POINT_M,
        settings.shape.radius_m,
    )
    if not np.isfinite(shortest_m):
        raise InputError(f"No path leads to the target of {given.name}. Try a smaller --robot-radius-m.")
    return Episode(scan, given.target, (x, y, yaw), given.view_points, shortest_m, AT_VIEW_POINT_M)


def _draw(source: str, flat: int, number: int, kind: str, settings: Settings) -> Episode:
    return draw_episode(source, number, kind, settings.changed(seed=settings.seed + flat))


def evaluate_search(entries: Sequence[Entry], baseline: bool, output: Path, settings: Settings) -> dict[str, Any]:
    policies = list(dict.fromkeys(["compass" if settings.paper else settings.policy, *[BASELINE] * baseline]))
    jobs = {
        f"{entry[0]}-{policy}": partial(_run, entry, policy, output.resolve() / "episodes")
        for entry in entries
        for policy in policies
        if policy == policies[0] or "-episode-" in entry[0]
    }
    outcomes = run_jobs(jobs, settings)
    runs = list(outcomes.results.values())
    return {
        "rows": {policy: _row([run for run in runs if run["policy"] == policy]) for policy in policies},
        "published": {},
        "episodes": outcomes.results,
        "scenes": len({run["scene"] for run in runs}),
        "failed": outcomes.failed,
        "tokens": outcomes.tokens,
    }


def _row(runs: list[dict[str, Any]]) -> dict[str, float]:
    small, absent = ([run for run in runs if run[kind]] for kind in ("small", "absent"))
    present = [run for run in runs if not (run["small"] or run["absent"])]
    row: dict[str, float] = {"episodes": len(present), "collisions": sum(run["collisions"] for run in runs)}
    if present:
        row |= {
            f"{name} %": 100 * float(np.mean([run[name.lower()] for run in present])) for name in ("success", "SPL")
        }
    if small:
        row |= {"small things": len(small), "small success %": 100 * float(np.mean([run["success"] for run in small]))}
    return row | ({"absent": len(absent), "false finds": sum(run["found"] for run in absent)} if absent else {})


def _run(entry: Entry, policy: str, folder: Path, settings: Settings) -> dict[str, Any]:
    name, source, make = entry
    stem = re.sub(r"[^\w-]", "_", f"{name}-{policy}")
    own = settings.changed(**{"policy": policy} | ({"mode": "grounded"} if policy == BASELINE else {}))

    def run() -> dict[str, Any]:
        episode = make(settings)
        placed = own.changed(start=",".join(map(str, episode.start)))
        robot = mesh_robot(episode.scan, placed)
        result = search_with(RobotRun(robot, own), request := f"Find the {episode.target}.")
        if result.error:  # no score for the policy, and a second run tries again
            raise result.error
        write_own(folder / f"{stem}.html", render_search_report(request, result).encode())
        success, spl = episode.score(result.found, result.path)
        return {
            "scene": re.split("-(?:episode|absent|small)-", name)[0],
            "policy": policy,
            "target": episode.target,
            "absent": not len(episode.goals),
            "small": "-small-" in name,
            "success": success,
            "spl": spl,
            "shortest_m": episode.shortest_m,
            "driven_m": result.length_m,
            **result.summary(),
        }

    return json_cached(folder / f"{stem}.json", fingerprint(source, own, name), run)
