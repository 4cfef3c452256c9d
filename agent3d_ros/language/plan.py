"""The typed plan that an instruction becomes, whoever reads it: the grammar, or a model under this schema.

A plan names things in plain English, as "the cup on the desk", "every bedroom", "the sofa or the bed" and "object 12".
`binding.bind` reads each phrase and question with the grammar, looks it up on the map, and writes "every" and repeats
out. It adds the move that a look, a photo or a skill needs, and refuses a plan that breaks its own bans. Its flat list
of `TaskStep`s is what `do --dry-run` shows, what `plan` gives poses for, and what `InstructionRunner` carries out.
Whether the words are a plain order at all is judged apart from any plan, in parsing/orders.py.
"""

from typing import Literal

from pydantic import BaseModel, Field

StepKind = Literal[
    "go_to", "search", "look", "keep_away", "return", "skill", "wait", "photo", "report", "patrol", "dock"
]
EACH = "it"  # as a place, or a word of a question: the thing or room whose turn it is
SUCCEEDED = "the last search or move succeeded"  # as a condition. That step may then fail without ending the run.


class PlanStep(BaseModel):
    """A `return` goes to the start, and a `report` tells the answers so far. A ban holds for the steps after it."""

    kind: StepKind
    place: str = Field(
        default="",
        description="A thing, room, zone or named place. A look or photo with none is taken where the robot is. "
        "A patrol with none covers all rooms, and may name several, joined by 'and'.",
    )
    question: str = Field(default="", description="What a look answers. With none, it describes its place.")
    skill: str = Field(
        default="", description="A skill's verb. 'give' and 'place' act where the step before has come to."
    )
    seconds: float = Field(default=0, description="How long a wait lasts.")
    condition: str = Field(
        default="", description="A yes-or-no question. Steps in a row that share one have it asked once."
    )
    runs_if: bool = Field(default=True, description="The answer to the condition on which this step runs.")
    words: str = Field(default="", description="The words of the instruction that ask for this step.")


class PlanBlock(BaseModel):
    """Steps that are repeated together."""

    steps: list[PlanStep]
    each: str = Field(default="", description=f"Things or rooms. The steps run for each of them, and call it '{EACH}'.")
    times: int = 1


class TaskPlan(BaseModel):
    blocks: list[PlanBlock]
    set_aside: list[str] = Field(default=[], description="Reasons and remarks in the instruction that ask for nothing.")
