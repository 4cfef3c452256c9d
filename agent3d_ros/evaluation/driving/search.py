"""Success and SPL of object search, beside the nearest-frontier baseline."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from agent3d_ros.app.batch.jobs import run_jobs
from agent3d_ros.app.batch.scenes import absolute
from agent3d_ros.app.find import search_with
from agent3d_ros.app.robot.run import RobotRun
from agent3d_ros.app.robot.simulators import mesh_robot
from agent3d_ros.core.files.own_files import write_own
from agent3d_ros.evaluation.driving.episodes import Episode, draw_episode, objectnav_episode
from agent3d_ros.evaluation.metrics import percent, proportion
from agent3d_ros.evaluation.running import Figures, ResumableJob, score_sheet
from agent3d_ros.evaluation.truth.objectnav import read_episodes
from agent3d_ros.navigation.search.decision import is_in_doubt
from agent3d_ros.report.search_report import render_search_report
from agent3d_ros.settings import Settings

FLATS = 5
BASELINE = "nearest"


@dataclass(frozen=True)
class PlannedEpisode:
    """`source` is the file or folder that it depends on. It is made only in its job, since that opens the scene."""

    scene: str
    kind: str  # episode, absent or small
    number: str
    source: str
    make: Callable[[Settings], Episode]

    @property
    def name(self) -> str:
        return f"{self.scene}-{self.kind}-{self.number}"


def drawn_episodes(sources: Sequence[str], count: int, absent: int, small: int = 0) -> list[PlannedEpisode]:
    """The sources take turns, and so do the flats of `demo`. A shorter set is the start of a longer one."""
    planned = []
    for kind, total in (("episode", count), ("absent", absent), ("small", small)):
        for number, turn in (divmod(i, len(sources)) for i in range(total)):
            source = absolute(sources[turn])
            flat = number % FLATS if source == "demo" else 0
            scene = f"{turn}-demo-{flat}" if source == "demo" else f"{turn}-{Path(source).stem}"
            make = partial(draw_episode, source, flat, number, kind)
            planned.append(PlannedEpisode(scene, kind, f"{number:03d}", source, make))
    return sorted(planned, key=lambda each: each.name)  # so that each scene is opened once


def objectnav_episodes(file: Path, scenes: Path, count: int) -> list[PlannedEpisode]:
    """`count` of a file's episodes, spread evenly over it."""
    episodes = read_episodes(file.resolve(), scenes.resolve())
    chosen = np.unique(np.linspace(0, len(episodes), count, endpoint=False).astype(int))
    return [
        PlannedEpisode(each.scene.stem, "episode", each.name, str(each.scene), partial(objectnav_episode, each))
        for each in (episodes[i] for i in chosen)
    ]


def evaluate_search(planned: Sequence[PlannedEpisode], baseline: bool, output: Path, settings: Settings) -> Figures:
    policies: list[str] = ["compass" if settings.paper else settings.policy]
    if baseline and BASELINE not in policies:
        policies.append(BASELINE)
    jobs = {
        f"{each.name}-{policy}": _job_of(each, policy, output.resolve() / "episodes")
        for each in planned
        for policy in (policies if each.kind == "episode" else policies[:1])
    }
    outcomes = run_jobs(jobs, settings)
    runs = list(outcomes.results.values())
    by_policy = {policy: [run for run in runs if run["policy"] == policy] for policy in policies}
    rows = {policy: _row(own) for policy, own in by_policy.items()}
    shares = {policy: shares_of(own) for policy, own in by_policy.items()}
    scenes = {run["scene"] for run in runs}
    return score_sheet(rows, len(scenes), outcomes, shares=shares, episodes=outcomes.results, tokens=outcomes.tokens)


def _row(runs: list[Figures]) -> Figures:
    present = [run for run in runs if not (run["small"] or run["absent"])]
    row: Figures = {"episodes": len(present), "collisions": sum(run["collisions"] for run in runs)}
    if present:
        row["success %"] = percent(run["success"] for run in present)
        row["SPL %"] = percent(run["spl"] for run in present)
    if small := [run for run in runs if run["small"]]:
        row |= {"small things": len(small), "small success %": percent(run["success"] for run in small)}
    if absent := [run for run in runs if run["absent"]]:
        row |= {"absent": len(absent), "false finds": sum(run["found"] for run in absent)}
    return row


def shares_of(runs: list[Figures]) -> Figures:
    """Each with its interval. A find that states no chance shows no doubt, and so counts as sure."""
    present = [run for run in runs if not (run["small"] or run["absent"])]
    finds = [run for run in runs if run["found"]]
    probable = [run for run in finds if is_in_doubt(run.get("chance"))]
    sure = [run for run in finds if not is_in_doubt(run.get("chance"))]
    return {
        "success": proportion(sum(run["success"] for run in present), len(present)),
        "sure wrong finds": proportion(sum(not run["success"] for run in sure), len(runs)),
        "probable finds": proportion(len(probable), len(runs)),
        "wrong among probable": proportion(sum(not run["success"] for run in probable), len(probable)),
    }


def _job_of(planned: PlannedEpisode, policy: str, folder: Path) -> ResumableJob:
    stem = re.sub(r"[^\w-]", "_", f"{planned.name}-{policy}")
    changes = {"policy": policy, "mode": "grounded"} if policy == BASELINE else {"policy": policy}
    work = partial(_search, planned, folder / f"{stem}.html")
    return ResumableJob(work, folder / f"{stem}.json", planned.source, planned.name, changes)


def _search(planned: PlannedEpisode, report: Path, settings: Settings) -> Figures:
    episode = planned.make(settings)
    robot = mesh_robot(episode.scan, settings.changed(start=",".join(map(str, episode.start))))
    request = f"Find the {episode.target}."
    result = search_with(RobotRun(robot, settings), request)
    if result.error:  # no score for the policy, and a second run tries again
        raise result.error
    write_own(report, render_search_report(request, result).encode())
    success, spl = episode.score(result.found, result.path)
    return {
        "scene": planned.scene,
        "policy": settings.policy,
        "target": episode.target,
        "absent": not len(episode.goals),
        "small": planned.kind == "small",
        "success": success,
        "spl": spl,
        "shortest_m": episode.shortest_m,
        "driven_m": result.length_m,
        **result.summary(),
    }
