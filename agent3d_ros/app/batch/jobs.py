"""Running one job for each of many scenes, here or on Ray. A failed scene costs only itself."""

import logging
import os
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from agent3d_ros.core.errors import Agent3DError, BudgetError, InputError, explain
from agent3d_ros.core.process.plugins import folder_of, search_also
from agent3d_ros.core.process.progress import track
from agent3d_ros.perception.labels import shipped_labels
from agent3d_ros.settings import Settings
from agent3d_ros.sources.scans.placing import parse_placements
from agent3d_ros.vlm.client import tokens_spent

log = logging.getLogger(__name__)
Job = Callable[[Settings], Any]


@dataclass
class Outcomes:
    results: dict[str, Any] = field(default_factory=dict)
    failed: dict[str, str] = field(default_factory=dict)
    tokens: int = 0


@dataclass(frozen=True)
class _Outcome:
    result: Any = None
    error: Exception | None = None
    tokens: int = 0


def run_jobs(jobs: Mapping[str, Job], settings: Settings) -> Outcomes:
    """The token budget is for all jobs together. Jobs store their own results, so that a second run finds them done."""
    outcomes = Outcomes()
    settings = _with_whole_paths(settings)

    def allowance(at_once: int) -> Settings:
        """For a job that shares what is left of the budget with the others that run at once."""
        left = max(1, (settings.vlm_budget_tokens - outcomes.tokens) // at_once)
        return settings.changed(vlm_budget_tokens=left if settings.vlm_budget_tokens else 0)

    if settings.ray:
        finished = _on_ray(jobs, settings, allowance)
    else:
        finished = ((name, _attempt(job, allowance(1))) for name, job in jobs.items())
    for name, outcome in track(finished, "Scenes", len(jobs)):
        outcomes.tokens += outcome.tokens
        if outcome.error is None:
            outcomes.results[name] = outcome.result
        elif isinstance(outcome.error, BudgetError):
            raise BudgetError(
                f"Stopped at {name}: {outcomes.tokens} tokens of the budget of {settings.vlm_budget_tokens} are spent. "
                "Raise --vlm-budget-tokens and run again; finished scenes and cached replies cost nothing."
            )
        elif len(outcomes.failed) == len(jobs) - 1:
            raise outcome.error
        else:
            outcomes.failed[name] = str(outcome.error)
            log.warning("%s failed, and is left out: %s", name, outcome.error)
    outcomes.results = {name: outcomes.results[name] for name in jobs if name in outcomes.results}
    return outcomes


def _with_whole_paths(settings: Settings) -> Settings:
    """Ray's workers have another working folder."""
    names = ["prompts", "sam_model", "detector_model", "embedding_model", "local_vlm"]
    if settings.labels not in shipped_labels():
        names.append("labels")
    paths = {name: Path(getattr(settings, name)).expanduser() for name in names if getattr(settings, name)}
    placed = (f"{p.path.resolve()}@{p.x},{p.y},{p.z},{p.yaw}" for p in parse_placements(settings.place))
    whole = {name: str(path.resolve()) for name, path in paths.items() if path.exists()}
    return settings.changed(**whole, place=";".join(placed))


def _attempt(job: Job, settings: Settings) -> _Outcome:
    before = tokens_spent()
    try:
        return _Outcome(job(settings), tokens=tokens_spent() - before)
    except Exception as error:  # whatever one scene does, the others go on
        known = error if isinstance(error, Agent3DError) else Agent3DError(explain(error))
        return _Outcome(error=known, tokens=tokens_spent() - before)


def _attempt_on_worker(job: Job, settings: Settings, plugin_folders: list[str]) -> _Outcome:
    """A worker has neither our working folder nor our PYTHONPATH."""
    search_also(plugin_folders)
    return _attempt(job, settings)


def _on_ray(
    jobs: Mapping[str, Job], settings: Settings, allowance: Callable[[int], Settings]
) -> Iterator[tuple[str, _Outcome]]:
    """Ray reuses its worker processes, and each keeps its models."""
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    try:
        import ray
    except ImportError as error:
        raise InputError("--ray needs Ray. In the checkout, run: pip install '.[ray]'") from error
    # Ray reports a dead worker on stdout, which is for our results.
    with redirect_stdout(sys.stderr), _connected(ray, settings.ray):
        yield from _schedule(ray, jobs, settings, allowance)


@contextmanager
def _connected(ray: Any, address: str) -> Iterator[None]:
    ours = not ray.is_initialized()
    try:
        ray.init(address, ignore_reinit_error=True, log_to_driver=False, logging_level=logging.ERROR)
    except (ConnectionError, ValueError) as error:
        raise Agent3DError(
            f"No Ray cluster answers at {address} ({error}). Start one with: ray start --head"
        ) from error
    try:
        yield
    finally:
        if ours:
            ray.shutdown()


def _schedule(
    ray: Any, jobs: Mapping[str, Job], settings: Settings, allowance: Callable[[int], Settings]
) -> Iterator[tuple[str, _Outcome]]:
    nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
    # Two cores a job where nodes have them: torch gains little from more, and each worker holds the models.
    cores = min(2, max(node.get("CPU", 1) for node in nodes))
    gpus = 0.25 if ray.cluster_resources().get("GPU") and settings.device != "cpu" else 0
    remote = ray.remote(num_cpus=cores, num_gpus=gpus, max_retries=3, max_calls=0, scheduling_strategy="SPREAD")
    attempt = remote(_attempt_on_worker)
    folders = [folder_of(name) for name in (settings.detector, settings.embedder) if name]
    at_once = min(len(jobs), settings.vlm_concurrency) if settings.vlm_model else len(jobs)
    requests_each = max(1, settings.vlm_concurrency // max(at_once, 1))
    waiting = list(jobs)
    running: dict[Any, str] = {}
    while waiting or running:
        while waiting and len(running) < at_once:
            name = waiting.pop(0)
            share = allowance(at_once).changed(vlm_concurrency=requests_each)
            running[attempt.remote(jobs[name], share, folders)] = name
        (done,), _ = ray.wait(list(running))
        try:
            outcome = ray.get(done)
        except ray.exceptions.RayError as error:
            outcome = _Outcome(error=Agent3DError(f"Its Ray worker failed: {error}"))
        yield running.pop(done), outcome
