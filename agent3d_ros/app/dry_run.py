"""What an instruction would do, with no robot."""

from collections.abc import Collection
from dataclasses import asdict, dataclass, replace
from typing import Any

from agent3d_ros.language.answers.asking import Asker
from agent3d_ros.language.binding import TaskStep
from agent3d_ros.language.grounding import Grounding
from agent3d_ros.language.parsing.orders import NotUnderstood
from agent3d_ros.language.plan import StepKind
from agent3d_ros.language.proposing.reader import InstructionReader
from agent3d_ros.language.wording import with_the
from agent3d_ros.perception.labels import load_labels
from agent3d_ros.scene.rooms.layout import Spot
from agent3d_ros.settings import Settings, load_settings
from agent3d_ros.storage.loading import load_map
from agent3d_ros.storage.updates import NO_MAP
from agent3d_ros.vlm.client import Vlm


@dataclass(frozen=True)
class PlannedStep:
    """`object` and `room` are ids, if the map has just one that is meant. A patrol is listed for each of its rooms."""

    number: int
    kind: StepKind
    text: str
    object: int | None
    room: int | None
    condition: str | None


@dataclass(frozen=True)
class DryRun:
    """Words that are not `understood` have no steps, and the `message` says why."""

    understood: bool
    message: str
    steps: list[PlannedStep]

    def summary(self) -> dict[str, Any]:
        return asdict(self)


def dry_run(instruction: str, settings: Settings | None = None, skills: Collection[str] = ()) -> DryRun:
    """The steps that `do` would take on the settings' `known_map`. `skills` are the verbs of your own."""
    settings = settings or load_settings()
    known = load_map(settings.known_map) if settings.known_map else NO_MAP
    if not (known.is_labelled or known.objects):
        known = replace(known, label_set=load_labels(settings.labels))
    asker = Asker(Grounding(known), 2 * settings.shape.radius_m)
    robot = asker.ground.queries.robot
    start = [float(each) for each in settings.start.split(",")] if settings.start else robot and robot.center
    return dry_run_with(instruction, asker, skills, (start[0], start[1]) if start else None, Vlm.connect(settings))


def dry_run_with(
    instruction: str, asker: Asker, skills: Collection[str] = (), start: Spot | None = None, vlm: Vlm | None = None
) -> DryRun:
    reader = InstructionReader(instruction, asker, vlm, skills)
    try:
        steps = reader.read(start)
    except NotUnderstood as refusal:
        return DryRun(False, str(refusal), [])
    listed = [each for number, step in enumerate(steps, 1) for each in _listed(number, step)]
    return DryRun(True, f"Understood{' by the model' if reader.is_by_model else ''}. Nothing has moved.", listed)


def _listed(number: int, step: TaskStep) -> list[PlannedStep]:
    whole = PlannedStep(number, step.kind, step.text, step.object, step.room, step.condition_in_words)
    return [replace(whole, text=f"patrol {with_the(room.title)}", room=room.id) for room in step.rooms] or [whole]
