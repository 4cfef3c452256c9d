"""A patrol as a visit of the map: of a running mapper's, or of the stored one that the run began with."""

import logging
from pathlib import Path

from agent3d_ros.app.revising import stored_at, with_grids
from agent3d_ros.app.robot.run import RobotRun
from agent3d_ros.core.errors import Agent3DError, InputError
from agent3d_ros.mapping.mapper import Mapper
from agent3d_ros.mapping.objects.edits import edited
from agent3d_ros.navigation.patrol.patrolling import Patrol
from agent3d_ros.navigation.running_map import RunningMap
from agent3d_ros.scene.edit import PLACE_ACTIONS, Edit
from agent3d_ros.scene.semantic_map import SemanticMap
from agent3d_ros.storage.revisions.log import RevisionLog
from agent3d_ros.storage.saving import RevisionStep

log = logging.getLogger(__name__)
PATROL = RevisionStep("update", "patrol")
MOST_CHANGED_VIEWS = 30


def patrol_of(run: RobotRun) -> Patrol:
    visit = PatrolVisit(run)
    return Patrol(run.navigation, run.sight, visit.begin, visit.end)


class PatrolVisit:
    def __init__(self, run: RobotRun) -> None:
        self._run = run
        self._mapper = run.sight.mapper
        self._known = run.sight.start

    def begin(self) -> SemanticMap:
        """A running mapper has seen these rooms in its present round, and would not look at them again."""
        if isinstance(self._mapper, RunningMap):
            self._mapper.close_round()
            self._known = self._mapper.snapshot()
        return self._known

    def end(self) -> tuple[SemanticMap, str]:
        run = self._run
        mapper = self._mapper
        if isinstance(mapper, RunningMap):
            mapper.close_round()
            run.patrolled = mapper.snapshot()
            return run.patrolled, "The mapper's map is updated."
        assert isinstance(mapper, Mapper)
        run.check_fit()
        mapper.fuse_labels()
        for view in mapper.views_of_changes()[:MOST_CHANGED_VIEWS] if run.sight.is_labelling else ():
            run.sight.observe(view)
        mapper.fuse_labels()
        mapper.close_round()
        built = run.seen_map()
        assert built
        self._known = run.patrolled = built
        return built, self._store(built)

    def _store(self, built: SemanticMap) -> str:
        """Says what became of it. The findings are worth having even if the map cannot be written."""
        settings = self._run.parts.settings
        if not settings.known_map:
            return ""
        folder = Path(settings.known_map).expanduser()
        try:
            with stored_at(folder) as store:
                drawn = _drawn_since(self._run.sight.start.revision, self._run.stored_revisions, store.folder.log)
                for edit in drawn:
                    built = edited(built, [edit])
                stored = store.commit(with_grids(built, settings.grid), PATROL, store.folder.log.head)
        except Agent3DError as error:
            log.warning("The patrol is not saved in %s. %s", folder, error)
            return f"The map in {folder} is not updated. {error}"
        self._run.stored_revisions.append(stored.revision)
        return f"The map in {folder} is updated."


def _drawn_since(start: int, own: list[int], revisions: RevisionLog) -> list[Edit]:
    """The places and zones that people have drawn during the run. Any other write but its `own` must not be lost."""
    edits: list[Edit] = []
    number: int | None = revisions.head
    while number != start:
        revision = revisions.revisions.get(number or 0)
        is_drawing = revision and revision.edits and all(each.action in PLACE_ACTIONS for each in revision.edits)
        if not (revision and (is_drawing or number in own)):
            raise InputError("Something else has changed it during the run.")
        edits[:0] = revision.edits
        number = revision.parent
    return edits
