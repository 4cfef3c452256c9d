"""The Agentic3D loop: describe, write, build, look, revise."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from agent3d_ros.core.errors import InputError, ReplyError
from agent3d_ros.core.files.atomic import replace_file
from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.geometry.pictures import to_jpeg
from agent3d_ros.core.process.progress import track
from agent3d_ros.modelling.openscad import Build, OpenScad
from agent3d_ros.modelling.roles import Crew
from agent3d_ros.modelling.runs import Attempt, ModellingRun, UserFeedback, storable
from agent3d_ros.modelling.solids import Solid
from agent3d_ros.modelling.views import labelled_views, plain_view, sheet_of
from agent3d_ros.settings import LoopSettings

log = logging.getLogger(__name__)
SETBACKS_TOLD = 3  # how many failed revisions of a program the coder is told of


@dataclass(frozen=True)
class Strategy:
    keeps_best: bool = True  # revisions start from the best attempt so far, and not the last
    measures: bool = True  # the critic gets six views and measured facts; the coder, the facts and OpenSCAD's messages


@dataclass(frozen=True)
class Loop:
    """Every attempt is stored as it ends, so a run that stops loses only the one under way."""

    run: ModellingRun
    folder: Path
    crew: Crew
    openscad: OpenScad
    settings: LoopSettings
    strategy: Strategy
    recognise: Callable[[Solid], str] | None = None

    def work(self, feedback: str = "") -> None:
        run = self.run
        self._take_user_input(storable(feedback).strip())
        if self.settings.describe and not (run.description or run.attempts):
            run.description = self.crew.describe(run.request)
            run.save(self.folder)

        rounds = self._rounds_left()
        for round_ in track(rounds, "Modelling", len(rounds)):
            if self._good_enough():
                break
            best = run.best if self.strategy.keeps_best else None
            base = None if round_ == 1 else best or run.attempts[-1]
            attempt = self._new_attempt(round=round_, base=base and base.number)
            self._review(attempt, self._write(attempt, base))

    def _rounds_left(self) -> list[int]:
        """The round of each attempt still to be made."""
        run = self.run
        is_starting = run.rounds <= 1 and all(attempt.origin == "coder" for attempt in run.attempts)
        candidates = self.settings.candidates - len(run.attempts) if is_starting else 0
        last = self.settings.rounds + (run.wishes[-1].after_round if run.wishes else 0)
        return [1] * candidates + list(range(max(run.rounds, 1) + 1, last + 1))

    def _good_enough(self) -> bool:
        run = self.run
        has_new_feedback = run.wishes and run.wishes[-1].after_round == run.rounds
        return bool(not has_new_feedback and run.best and 0 < self.settings.good_enough <= (run.best.score or 0))

    def _write(self, attempt: Attempt, base: Attempt | None) -> Build:
        setbacks = [other for other in self.run.attempts if base and other.base == base.number][-SETBACKS_TOLD:]
        build = Build("", None, ("The coder gave no usable reply.",))
        try:
            build = self.openscad.build(self.crew.write(self.run, base, setbacks, self.strategy.measures))
            for _ in range(self.settings.repairs):
                # A program that exceeded a limit has cost enough; the next round is told.
                if not build.complaints or build.exceeded_limit:
                    break
                code = self.crew.repair(self.run, build.code, build.complaints)
                if code == build.code:
                    break
                mended = self.openscad.build(code)
                if build.solid and not mended.solid:
                    break
                attempt.repaired += build.complaints
                build = mended
        except ReplyError as error:
            log.warning("Round %d: %s", attempt.round, error)
        return build

    def _review(self, attempt: Attempt, build: Build) -> None:
        """Measure, draw and score what was built, and store the attempt."""
        solid = build.solid
        attempt.code = build.code
        attempt.complaints = list(build.complaints)
        files = {".scad": build.code.encode()}
        pictures = self._pictures_of(solid)
        if solid:
            attempt.facts = solid.measure()
            attempt.color, *attempt.more_colors = solid.colors
            attempt.perceived = self.recognise(solid) if self.recognise else ""
            if solid.face_colors is not None:
                files[".colors"] = solid.face_colors.tobytes()
            files[".stl"] = solid.shape.export(file_type="stl")
            files[".jpg"] = to_jpeg(sheet_of(pictures))
        else:
            log.warning("Round %d: a program built nothing. %s", attempt.round, build.complaints[0])
        try:
            if pictures:
                critique = self.crew.critique(self.run, pictures, attempt if self.strategy.measures else None)
                attempt.feedback = critique.feedback
                attempt.score = critique.score if solid else None
        except ReplyError as error:
            log.warning("Round %d has no score: %s", attempt.round, error)
        for suffix, content in files.items():
            replace_file(attempt.file(self.folder, suffix), content)
        self.run.attempts.append(attempt)
        if attempt.origin == "edited":
            self.run.exported = attempt.code
        self.run.save(self.folder)

    def _pictures_of(self, solid: Solid | None) -> list[Array]:
        if not self.strategy.measures:
            return [plain_view(solid)]
        return labelled_views(solid) if solid else []

    def _take_user_input(self, feedback: str) -> None:
        """An edit of best.scad becomes the model to beat. So does the best, scored again, after new feedback."""
        run = self.run
        if feedback and feedback not in [wish.text for wish in run.wishes[-1:]]:
            run.wishes.append(UserFeedback(after_round=run.rounds, text=feedback))
            run.save(self.folder)
        if (code := run.edit_in(self.folder)) is not None:
            build = self.openscad.build(code)
            if not build.solid:
                raise InputError(
                    f"{self.folder / 'best.scad'} was edited, and builds nothing. Correct it, or delete it to go on "
                    f"from the best round. {' '.join(build.complaints)}"
                )
            self._review(self._new_attempt(round=max(run.rounds, 1), origin="edited"), build)
        elif (best := run.best) and best.wishes_heard < len(run.wishes) and self.strategy.keeps_best:
            build = Build(best.code, best.solid(self.folder), tuple(best.complaints))
            self._review(self._new_attempt(round=run.rounds, origin="kept", base=best.number), build)

    def _new_attempt(self, **fields: Any) -> Attempt:
        return Attempt(number=len(self.run.attempts) + 1, wishes_heard=len(self.run.wishes), **fields)
