"""From words to a folder with a model, its exports and its report."""

import json
import logging
from dataclasses import dataclass, field
from pathlib import Path

from agent3d_ros.app.assembly.parts import Parts
from agent3d_ros.core.errors import Agent3DError, explain
from agent3d_ros.core.files.atomic import replace_file
from agent3d_ros.core.files.own_files import OwnFiles
from agent3d_ros.modelling.exports import export_files, standing
from agent3d_ros.modelling.loop import Loop, Strategy
from agent3d_ros.modelling.openscad import OpenScad
from agent3d_ros.modelling.recognition import seen_as
from agent3d_ros.modelling.roles import Crew
from agent3d_ros.modelling.runs import ModellingRun, open_run, storable
from agent3d_ros.modelling.solids import Solid
from agent3d_ros.report.model_report import render_model_report
from agent3d_ros.settings import Settings, SolidSettings, load_settings

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class ModelResult:
    """As the last value of a notebook's cell, it shows the model and every round."""

    folder: Path
    score: int | None
    rounds: int
    size_mm: tuple[float, float, float]
    code: str = field(repr=False)
    run: ModellingRun = field(repr=False)

    def _repr_html_(self) -> str:
        return render_model_report(self.run, self.folder, whole_page=False)


class Recogniser:
    """Tells the critic what the mapping models take a solid for."""

    def __init__(self, settings: Settings) -> None:
        self._height_m = settings.height_m
        self._parts = Parts(settings.changed(labeller="embedding"))
        self._has_failed = False

    def __call__(self, solid: Solid) -> str:
        """Nothing if the models cannot run, since an object can be made without them."""
        if self._has_failed:
            return ""
        try:
            return seen_as(standing(solid, self._height_m).mesh, self._parts.mapper(floors_z=[0.0]))
        except Agent3DError as error:
            log.warning("The critic is not told what the mapping models see. %s", error)
            self._has_failed = True
            return ""


def make_model(request: str, output: str | Path, settings: Settings | None = None, feedback: str = "") -> ModelResult:
    """Model `request` in the folder `output`, or go on with the run that is there."""
    folder = Path(output).expanduser().resolve()
    run = work_in(folder, request, settings or load_settings(), feedback)
    if not (run.best and run.best.facts):
        raise Agent3DError(
            f"No program built a solid in {run.rounds} rounds; {folder / 'report.html'} says why. "
            "Raise --rounds, or name a stronger --coder-model."
        )
    return ModelResult(folder, run.best.score, run.rounds, run.best.facts.size_mm, run.best.code, run)


def work_in(folder: Path, request: str, settings: Settings, feedback: str = "") -> ModellingRun:
    crew = Crew(settings, settings, settings.describe)
    openscad = OpenScad(settings)
    strategy = Strategy()
    if settings.paper:
        settings = settings.changed(candidates=1, repairs=0, good_enough=0, perceive=False)
        strategy = Strategy(keeps_best=False, measures=False)
    recognise = Recogniser(settings) if settings.perceive else None
    with open_run(folder, request, settings.mode) as run:
        run.cut_short = ""
        try:
            Loop(run, folder, crew, openscad, settings, strategy, recognise).work(feedback)
        except BaseException as error:
            run.cut_short = storable(explain(error)) if isinstance(error, Exception) else "It was interrupted."
            raise
        finally:  # whatever stops the loop, the best so far is delivered
            _account(run, folder, crew)
            _deliver(run, folder, settings)
    return run


def _account(run: ModellingRun, folder: Path, crew: Crew) -> None:
    """Note which models were asked, what they said, and what that cost."""
    for name in ("calls", "input_tokens", "output_tokens"):
        run.tokens[name] = run.tokens.get(name, 0) + getattr(crew.usage, name)
    with (folder / "transcript.jsonl").open("a", encoding="utf-8") as transcript:
        for name, role in crew.roles.items():
            if role.vlm.transcript:
                run.models[name] = role.vlm.model.name
                transcript.writelines(json.dumps({"role": name, **said}) + "\n" for said in role.vlm.transcript)
    run.save(folder)


def _deliver(run: ModellingRun, folder: Path, settings: SolidSettings) -> None:
    if best := run.best:
        OwnFiles(folder).write(export_files(best.solid(folder), run.request, settings), must=True)
        if run.edit_in(folder) is None:  # an edit that no round has taken up exists nowhere else
            replace_file(folder / "best.scad", best.code.encode())
            run.exported = best.code
            run.save(folder)
    replace_file(folder / "report.html", render_model_report(run, folder).encode())
