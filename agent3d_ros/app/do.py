"""A whole instruction: on any robot, and in a simulator from a source to a report."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import numpy as np

from agent3d_ros.app.reasoner import Reasoner
from agent3d_ros.app.robot.patrol_visit import patrol_of
from agent3d_ros.app.robot.run import RobotRun, simulated_run
from agent3d_ros.app.robot.run_folder import RunFolder
from agent3d_ros.core.process.progress import note
from agent3d_ros.language.answers.answer import Answer
from agent3d_ros.language.binding import TaskStep
from agent3d_ros.language.parsing.orders import NotUnderstood
from agent3d_ros.language.proposing.reader import InstructionReader
from agent3d_ros.navigation.search.loop import SearchResult
from agent3d_ros.navigation.tasks.instruction_runner import DoResult, InstructionRunner, StepResult
from agent3d_ros.navigation.tasks.skills import Skill
from agent3d_ros.scene.queries.queries import Queries
from agent3d_ros.settings import Settings, load_settings


def do(
    source: str | Path,
    instruction: str,
    output: str | Path | None = None,
    settings: Settings | None = None,
    skills: Mapping[str, Skill] | None = None,
) -> DoResult:
    """Have a simulated robot carry out an instruction in `source`. `skills` go by their verbs, such as "pick"."""
    folder = None if output is None else RunFolder(Path(output), "do.json")
    with simulated_run(source, settings or load_settings()) as run:
        result = do_with(run, instruction, skills or {}, _tell)
    if folder:
        folder.write(
            instruction,
            {"instruction": instruction, **result.summary()},
            result.navigation,
            run,
            result.steps,
            result.photos,
        )
    return result


def do_with(
    run: RobotRun,
    instruction: str,
    skills: Mapping[str, Skill],
    on_step: Callable[[StepResult], None] = lambda step: None,
) -> DoResult:
    """An instruction that is not understood has no steps. Other bad input is raised."""

    def ask(question: str, scene: Queries, meant: Sequence[int]) -> Answer:
        return Reasoner(scene.map, run.parts.settings, run.parts.vlm).ask_about(question, meant)

    def replan(steps: Sequence[TaskStep], outcomes: Sequence[str]) -> list[TaskStep] | None:
        new = reader.replan(steps, outcomes, tuple(robot.map_from_base[:2, 3]))
        run.check(new or [])
        return new

    robot = run.navigation.navigator.robot
    reader = InstructionReader(instruction, run.asker, run.parts.vlm, skills.keys())
    start = np.array(robot.trail[-1:])[:, :2]
    try:
        steps = reader.read(tuple(start[0]))
    except NotUnderstood as refusal:
        return DoResult([], SearchResult("not found", str(refusal), None, start, 0, [], None))
    run.check(steps)
    runner = InstructionRunner(run.navigation, run.sight, run.policies, run.policy_to, ask, skills, patrol_of(run))
    return runner.run(steps, on_step, replan, run.parts.settings.max_replans if reader.has_model else 0)


def _tell(step: StepResult) -> None:
    if not step.message:
        note(f"Step {step.number}: {step.text}")
