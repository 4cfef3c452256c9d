"""Who reads an instruction: the grammar, and for what that cannot read, a named model."""

import json
import logging
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from agent3d_ros.core.errors import InputError, ReplyError
from agent3d_ros.language.agent.briefing import Briefing
from agent3d_ros.language.answers.asking import Asker
from agent3d_ros.language.binding import TaskStep, bind
from agent3d_ros.language.parsing.clauses import MAX_INSTRUCTION_WORDS
from agent3d_ros.language.parsing.instructions import read_instruction
from agent3d_ros.language.parsing.orders import NoPlainOrder, NotUnderstood
from agent3d_ros.language.plan import EACH, SUCCEEDED, PlanBlock, PlanStep, TaskPlan
from agent3d_ros.language.proposing import plan_checks
from agent3d_ros.language.proposing.quotes import words_in
from agent3d_ros.language.proposing.screening import Screening, check_model_may_read, screen
from agent3d_ros.scene.rooms.layout import Spot
from agent3d_ros.vlm.client import Vlm

log = logging.getLogger(__name__)
PLAN_TOKENS = 3000
MOST_WORDS = 3 * MAX_INSTRUCTION_WORDS  # in some scripts, each character counts as one


class ProposedPlan(TaskPlan):
    """With a `refusal`, which is the model's reason, the rest is not used."""

    refusal: str = ""


@dataclass(eq=False)
class InstructionReader:
    """For one instruction. With no `vlm`, or the local one, the grammar alone reads it.

    `skills` are the verbs of the robot's own. A plan that `is_advice` is only shown, so it may use any verb.
    """

    instruction: str
    asker: Asker
    vlm: Vlm | None = None
    skills: Collection[str] = ()
    is_advice: bool = False
    is_by_model: bool = False

    @property
    def has_model(self) -> bool:
        return self.vlm is not None and not self.vlm.is_small

    def read(self, start: Spot | None = None) -> list[TaskStep]:
        """Raises NotUnderstood, or VlmError if the endpoint fails. `start` is where the robot is."""
        try:
            steps = read_instruction(self.instruction, self.asker, self.skills, start)
        except NotUnderstood:
            if not self.has_model:
                raise
            check_model_may_read(self.instruction, self.asker, self.skills)
        else:
            if not (self.has_model and any(map(self._is_goal, steps))):
                return steps
        self.is_by_model = True
        return self._proposed(start, self._check_whole)

    def rest(self, done: Sequence[str]) -> list[TaskStep]:
        """What is left once the steps `done` are, which a person gives in words of their own."""
        return self._proposed(None, lambda plan, steps: None, done=done)

    def replan(
        self, steps: Sequence[TaskStep], outcomes: Sequence[str], start: Spot | None = None
    ) -> list[TaskStep] | None:
        """Steps to take the place of the one that failed and of those after it. `outcomes` end with that one's.

        All bans hold for them, and those that are not yet in force come first.
        """
        failed = len(outcomes) - 1
        left = [step for step in steps[failed:] if step.kind != "keep_away"]
        lacks_skill = any(step.kind == "skill" and step.skill not in self.skills for step in left)
        if not self.has_model or steps[failed].kind == "keep_away" or lacks_skill:
            return None
        if any(step.condition for step in left[1:]):  # a new plan might lose the condition
            return None
        bans = [step.place.text for step in steps if step.kind == "keep_away" and step.place]

        def check(plan: TaskPlan, new: list[TaskStep]) -> None:
            plan_checks.check_same_ends(new, left, self.asker, is_exact=not self.is_by_model)

        history = [f"{step.text}: {outcome}" for step, outcome in zip(steps, outcomes, strict=False)]
        try:
            new = self._proposed(start, check, bans, history=history, left=[step.text for step in left])
        except NotUnderstood as refusal:
            log.info("There is no new plan. %s", refusal)
            return None
        in_force = {step.text for step in steps[:failed] if step.kind == "keep_away"}
        return [step for step in new if step.text not in in_force]

    def _is_goal(self, step: TaskStep) -> bool:
        """Such as "tidy the study", if that is no skill, and other skills might do it."""
        is_of_room = step.kind == "skill" and step.place is not None and step.place.is_room
        return is_of_room and step.skill not in self.skills and bool(self.skills or self.is_advice)

    def _check_whole(self, plan: TaskPlan, steps: list[TaskStep]) -> None:
        plan_checks.check_words(plan, self.instruction)
        plan_checks.check_conditions(steps, self._screening)

    @cached_property
    def _screening(self) -> Screening:
        assert self.vlm
        return screen(self.instruction, self.asker, self.vlm)

    def _proposed(
        self,
        start: Spot | None,
        check_more: Callable[[TaskPlan, list[TaskStep]], None],
        bans: Sequence[str] = (),
        **progress: Sequence[str],
    ) -> list[TaskStep]:
        """A faulty plan is sent back once. A refusal, or a plan that breaks its own bans, gets no second try."""
        assert self.vlm
        if len(words_in(self.instruction)) > MOST_WORDS:
            raise InputError("The instruction is too long. Give it in parts.")
        standing = PlanBlock(steps=[PlanStep(kind="keep_away", place=ban) for ban in bans])
        steps: list[TaskStep] = []

        def check(plan: ProposedPlan) -> None:
            if plan.refusal.strip() or not any(block.steps for block in plan.blocks):
                return
            plan_checks.check_form(plan)
            try:
                steps[:] = bind(TaskPlan(blocks=[standing, *plan.blocks]), self.asker, start)
            except NoPlainOrder:
                raise
            except NotUnderstood as problem:
                raise ValueError(str(problem)) from None
            plan_checks.check_on_map(steps, self.asker)
            plan_checks.check_limits(steps, self._screening, self.asker)
            check_more(plan, steps)

        try:
            self._screening.check_is_order(self.instruction)
            briefing = self._briefing
            prompt = self.vlm.prompt("read_plan", **self._values(briefing), bans=bans, **_NO_PROGRESS | progress)
            plan = self.vlm.structured(prompt, briefing.pictures, ProposedPlan, check, max_tokens=PLAN_TOKENS)
        except ReplyError as error:
            raise NotUnderstood(self.instruction.strip(), str(error)) from None
        is_empty = not any(block.steps for block in plan.blocks)
        if plan.refusal.strip() or (is_empty and "done" not in progress):
            reason = plan.refusal.strip() or "It asks for nothing."
            raise NotUnderstood(self.instruction.strip(), f"The model says: {reason}")
        return [] if is_empty else steps

    @cached_property
    def _briefing(self) -> Briefing:
        """Orders are read with no pictures, so that no writing in one can move the base."""
        return (Briefing.about if self.is_advice else Briefing.in_words)(self.asker.ground, self.instruction)

    def _values(self, briefing: Briefing) -> dict[str, Any]:
        built = self.asker.ground.map
        names = {
            "rooms": {f"room {room.id}": room.title for room in built.rooms},
            "zones": [zone.name for zone in built.zones if zone.name],
            "named_places": [place.name for place in built.places],
        }
        return {
            "instruction": json.dumps(self.instruction, ensure_ascii=False),
            "names": json.dumps(names, ensure_ascii=False),
            "facts": briefing.facts,
            "close_ups": briefing.close_ups,
            "is_advice": self.is_advice,
            "skills": sorted(self.skills),
            "each": EACH,
            "succeeded": SUCCEEDED,
        }


_NO_PROGRESS: dict[str, Sequence[str]] = {"done": (), "history": (), "left": ()}
