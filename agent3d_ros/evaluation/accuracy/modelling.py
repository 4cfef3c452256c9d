"""The Agentic3D evaluation: every object several times, with each round scored by a separate judge."""

import hashlib
import json
import logging
from collections.abc import Mapping, Sequence
from functools import partial
from itertools import groupby, product
from pathlib import Path
from statistics import fmean

from agent3d_ros.app.batch.jobs import run_jobs
from agent3d_ros.app.batch.scenes import code_fingerprint, json_cached
from agent3d_ros.app.model import work_in
from agent3d_ros.core.errors import InputError
from agent3d_ros.core.files.atomic import replace_file
from agent3d_ros.core.files.reading import read_text
from agent3d_ros.evaluation.running import Figures
from agent3d_ros.modelling.openscad import OpenScad
from agent3d_ros.modelling.roles import Crew, Role, Verdict
from agent3d_ros.modelling.runs import Attempt, ModellingRun, merit
from agent3d_ros.modelling.views import plain_view
from agent3d_ros.settings import Settings
from agent3d_ros.vlm.client import Usage, tokens_spent

log = logging.getLogger(__name__)
TRIES = "independent tries"
NOTHING_BUILT = 1  # the bottom of the judge's scale
MATCH = 5  # the least score of a model that matches its request
LEVELS = {
    "low": ("chair", "table", "pyramid", "bowl", "bottle"),
    "medium": ("vase", "candle", "mug", "desk lamp", "wine glass"),
    "high": ("car", "cathedral", "eyeglasses", "wristwatch", "spiral staircase"),
}
OBJECTS = [name for names in LEVELS.values() for name in names]
METRICS = ("first", "last", "best", "MIS", "MFM", "MQS")
PUBLISHED = {
    "published: GPT-4o": (4.689, 5.533, 7.000, 3.533, 3.600, 5.398),
    "published: GPT-4o mini": (3.533, 3.467, 5.133, 3.089, 4.978, 3.567),
    "published: GPT-4o mini, no description": (2.733, 2.999, 4.444, 2.711, 6.178, 2.942),
}


class JudgedModelling:
    def __init__(self, objects: Sequence[str], replicates: int, ablations: bool, settings: Settings) -> None:
        if unknown := [name for name in objects if name not in OBJECTS]:
            raise InputError(f"'{unknown[0]}' is not one of the objects. Choose from: {', '.join(OBJECTS)}.")
        self._settings = settings.changed(describe=True)
        own = settings.mode if settings.describe else f"{settings.mode}, no description"
        self._variants: dict[str, Figures] = {own: {"describe": settings.describe}}
        if ablations:
            self._variants |= {
                "grounded": {"mode": "grounded"},
                "paper": {"mode": "paper"},
                "paper, no description": {"mode": "paper", "describe": False},
                TRIES: {"mode": "grounded", "rounds": 1, "candidates": settings.rounds, "repairs": 0},
            }
        chosen = [name for name in OBJECTS if name in objects or not objects]
        self._runs = list(product(self._variants, chosen, range(1, replicates + 1)))

    def expected_calls(self) -> int:
        """If no program needs a repair."""
        total = 0
        for variant, _, _ in self._runs:
            own = self._settings.changed(**self._variants[variant])
            programs = own.rounds + (0 if own.paper else own.candidates - 1)
            total += own.describe + 2 * programs + self._settings.rounds  # each program has a critique
        return total

    def run(self, output: Path) -> Figures:
        settings = self._settings
        roles = Crew(settings, settings, True).roles
        judge = Role("judge", settings, settings, Usage()).vlm.model.name
        OpenScad(settings)  # what would fail every run fails here, once
        models = {name: role.vlm.model.name for name, role in roles.items()}
        if judge in models.values():
            log.warning("The judge is a model that also makes the objects. Name another with --judge-model.")
        _claim(output.resolve(), models, settings)

        jobs = {}
        for variant, name, replicate in self._runs:
            folder = output.resolve() / _slug(variant) / f"{_slug(name)}-{replicate}"
            jobs[f"{variant}/{name}/{replicate}"] = partial(_judged_run, name, folder, variant, self._variants[variant])
        outcomes = run_jobs(jobs, settings)
        rows: dict[str, dict[str, list[Figures]]] = {}
        for key, result in outcomes.results.items():
            variant, name, _ = key.split("/")
            row = run_metrics(result["scores"]) | {"returned": result["returned"]}
            rows.setdefault(variant, {}).setdefault(name, []).append(row)
        return {
            "variants": {variant: summarise(runs) for variant, runs in rows.items()},
            "published": {name: dict(zip(METRICS, row, strict=True)) for name, row in PUBLISHED.items()},
            "models": models | {"judge": judge},
            "rounds": settings.rounds,
            "runs": outcomes.results,
            "failed": outcomes.failed,
        }


def _claim(folder: Path, models: dict[str, str], settings: Settings) -> None:
    """Runs resume, so a folder must not come to mix the work of different models, prompts or releases."""
    prompts = sorted(Path(settings.prompts).glob("*.txt")) if settings.prompts else []
    names = ("candidates", "repairs", "describer_strategy", "coder_strategy", "critic_strategy")
    setup = {
        "format": 1,
        "code": code_fingerprint(),
        "models": {role: name.partition(" at ")[0] for role, name in models.items()},
        "prompts": {file.name: read_text(file) for file in prompts if not file.name.startswith("judge")},
        **{name: getattr(settings, name) for name in names},
    }
    note = folder / "setup.json"
    text = json.dumps(setup, indent=1)
    if note.exists() and read_text(note) != text:
        raise InputError(
            f"{folder} holds runs made with other settings or by another release; see {note.name}. "
            "Use those, or a new folder."
        )
    if not note.exists() and folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} is not a modelling evaluation, and is left as it is. Name a new or empty folder.")
    replace_file(note, text.encode())


def _judged_run(request: str, folder: Path, variant: str, changes: Figures, settings: Settings) -> Figures:
    before = tokens_spent()
    # The metrics need every round, so nothing stops early.
    run = work_in(folder, request, settings.changed(**changes | {"good_enough": 0}))
    judge = Role("judge", settings, settings, Usage(input_tokens=tokens_spent() - before))
    prompt = judge.prompt(request=request)

    def ask_judge(attempt: Attempt) -> int:
        return judge.vlm.structured(prompt, [plain_view(attempt.solid(folder))], Verdict).score

    def score(attempt: Attempt | None) -> int:
        if not (attempt and attempt.facts):
            return NOTHING_BUILT
        key = hashlib.sha256(json.dumps([judge.vlm.model.name, prompt, attempt.code]).encode()).hexdigest()
        return json_cached(attempt.file(folder, ".judge.json"), key, partial(ask_judge, attempt))

    by_round = [max(attempts, key=merit) for _, attempts in groupby(run.attempts, lambda attempt: attempt.round)]
    steps = (run.attempts if variant == TRIES else by_round)[: settings.rounds]
    enough = 0 if variant == TRIES else settings.good_enough
    return {"scores": [score(attempt) for attempt in steps], "returned": score(_returned(run, steps, enough))}


def _returned(run: ModellingRun, steps: list[Attempt], good_enough: int) -> Attempt | None:
    """What agent3d model would have returned, with its early stop."""
    good = (i for i, step in enumerate(steps, 1) if run.mode != "paper" and 0 < good_enough <= (step.score or 0))
    return run.model_copy(update={"attempts": steps[: next(good, None)]}).best


def _slug(name: str) -> str:
    return name.replace(",", "").replace(" ", "-")


def run_metrics(scores: Sequence[int]) -> Figures:
    """From the judge's score of each round. With no match, MFM is the number of rounds."""
    match = next((number for number, score in enumerate(scores, 1) if score >= MATCH), len(scores))
    values = (scores[0], scores[-1], max(scores), max(scores) - scores[0], match, fmean(scores))
    return dict(zip(METRICS, values, strict=True))


def summarise(runs: Mapping[str, Sequence[Figures]]) -> Figures:
    """Each object's runs are averaged first, so that one with a failed run weighs as much as the others."""
    objects = {name: _mean(rows) for name, rows in runs.items()}
    by_level = {level: [objects[name] for name in names if name in objects] for level, names in LEVELS.items()}
    levels = {level: _mean(rows) for level, rows in by_level.items() if rows}
    return {"overall": _mean(list(objects.values())), "levels": levels, "objects": objects}


def _mean(rows: Sequence[Figures]) -> Figures:
    return {metric: fmean(row[metric] for row in rows) for metric in rows[0]}
