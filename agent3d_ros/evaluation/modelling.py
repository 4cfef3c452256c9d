"""The Agentic3D evaluation: every object several times, with each round scored by a separate judge."""

import hashlib
import json
import logging
from collections.abc import Sequence
from functools import partial
from itertools import groupby, product
from pathlib import Path
from typing import Any

from agent3d_ros.app.batch.jobs import run_jobs
from agent3d_ros.app.batch.scenes import code_fingerprint, json_cached
from agent3d_ros.app.model import work_in
from agent3d_ros.core.errors import InputError
from agent3d_ros.core.files.reading import read_text, replace_file
from agent3d_ros.evaluation.modelling_scores import OBJECTS, PUBLISHED, run_metrics, summarise
from agent3d_ros.modelling.openscad import OpenScad
from agent3d_ros.modelling.roles import Crew, Role, Verdict
from agent3d_ros.modelling.runs import Attempt, ModellingRun, merit
from agent3d_ros.modelling.views import plain_view
from agent3d_ros.settings import Settings
from agent3d_ros.vlm.client import Usage, tokens_spent

log = logging.getLogger(__name__)
TRIES = "independent tries"
NOTHING_BUILT = 1  # the bottom of the judge's scale


class Modelling:
    def __init__(self, objects: Sequence[str], replicates: int, ablations: bool, settings: Settings) -> None:
        if unknown := [name for name in objects if name not in OBJECTS]:
            raise InputError(f"'{unknown[0]}' is not one of the objects. Choose from: {', '.join(OBJECTS)}.")
        self._settings = settings.changed(describe=True)
        own = settings.mode if settings.describe else f"{settings.mode}, no description"
        self._variants: dict[str, dict[str, Any]] = {own: {"describe": settings.describe}}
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
        variants = (self._settings.changed(**self._variants[variant]) for variant, _, _ in self._runs)
        return sum(
            one.describe + 2 * (one.rounds + (0 if one.paper else one.candidates - 1)) + self._settings.rounds
            for one in variants
        )

    def run(self, output: Path) -> dict[str, Any]:
        settings, folder = self._settings, output.resolve()
        roles, judge = Crew(settings, settings, True).roles, Role("judge", settings, settings, Usage()).vlm.model.name
        OpenScad(settings)  # what would fail every run fails here, once
        models = {name: role.vlm.model.name for name, role in roles.items()}
        if judge in models.values():
            log.warning("The judge is a model that also makes the objects. Name another with --judge-model.")
        _claim(folder, models, settings)

        jobs = {
            f"{variant}/{name}/{replicate}": partial(
                _judged_run,
                name,
                folder / _slug(variant) / f"{_slug(name)}-{replicate}",
                variant,
                self._variants[variant],
            )
            for variant, name, replicate in self._runs
        }
        outcomes = run_jobs(jobs, settings)
        rows: dict[str, dict[str, list[dict[str, float]]]] = {}
        for key, result in outcomes.results.items():
            variant, name, _ = key.split("/")
            row = run_metrics(result["scores"]) | {"returned": result["returned"]}
            rows.setdefault(variant, {}).setdefault(name, []).append(row)
        return {
            "variants": {variant: summarise(runs) for variant, runs in rows.items()},
            "published": PUBLISHED,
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
    note, text = folder / "setup.json", json.dumps(setup, indent=1)
    if note.exists() and read_text(note) != text:
        raise InputError(
            f"{folder} holds runs made with other settings or by another release; see {note.name}. "
            "Use those, or a new folder."
        )
    if not note.exists() and folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} is not a modelling evaluation, and is left as it is. Name a new or empty folder.")
    replace_file(note, text.encode())


def _judged_run(
    request: str, folder: Path, variant: str, changes: dict[str, Any], settings: Settings
) -> dict[str, Any]:
    before = tokens_spent()
    # The metrics need every round, so nothing stops early.
    run = work_in(folder, request, settings.changed(**changes | {"good_enough": 0}))
    judge = Role("judge", settings, settings, Usage(input_tokens=tokens_spent() - before))
    prompt = judge.prompt(request=request)

    def score(attempt: Attempt | None) -> int:
        if not (attempt and attempt.facts):
            return NOTHING_BUILT
        key = hashlib.sha256(json.dumps([judge.vlm.model.name, prompt, attempt.code]).encode()).hexdigest()
        return json_cached(
            attempt.file(folder, ".judge.json"),
            key,
            lambda: judge.vlm.structured(prompt, [plain_view(attempt.solid(folder))], Verdict).score,
        )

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
