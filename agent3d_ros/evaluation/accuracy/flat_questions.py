"""Questions about demo flats, in many wordings. Right, declined and wrong answers are counted apart."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np

from agent3d_ros.app.batch.jobs import run_jobs
from agent3d_ros.app.reasoner import Reasoner
from agent3d_ros.core.files.reading import read_yaml
from agent3d_ros.evaluation.metrics import percent
from agent3d_ros.evaluation.running import Figures, ResumableJob, demo_flats, map_of, score_sheet
from agent3d_ros.evaluation.truth.flat_facts import Fact, FlatFacts
from agent3d_ros.language.answers.answer import Answer
from agent3d_ros.language.wording import with_article
from agent3d_ros.scene.queries.kinds import plural
from agent3d_ros.settings import Settings
from agent3d_ros.sources.demo.flat import Flat, generate_flat

QUESTIONS_PER_WORDING = 2
VERDICTS = ("right", "declined", "wrong")


@dataclass(frozen=True)
class FlatQuestion:
    kind: str
    text: str
    fact: Fact
    is_held_out: bool

    def verdict(self, answer: Answer) -> str:
        """To decline is right where there is no answer."""
        if answer.basis == "unknown":
            return "right" if self.fact.truth is None else "declined"
        return "right" if self.fact.accepts(answer.answer) else "wrong"


def generate_questions(flat: Flat, seed: int) -> list[FlatQuestion]:
    """Drawn evenly from all that the flat holds, small things included. "Yes" is right as often as "no"."""
    rng = np.random.default_rng(seed)
    facts = FlatFacts(flat)
    questions = {}  # by their text, so that none is asked twice
    for kind, wordings in read_yaml(Path(__file__).with_name("wordings.yaml")).items():
        drawn = _drawn(list(facts.kinds[kind]()), rng)
        for (number, wording), _ in product(enumerate(wordings), range(QUESTIONS_PER_WORDING)):
            if fact := next(drawn, None):
                text = wording.format(**_forms(fact.slots))
                questions[text] = FlatQuestion(kind, text, fact, is_held_out=3 * number >= 2 * len(wordings))
    return list(questions.values())


def _drawn(facts: list[Fact], rng: np.random.Generator) -> Iterator[Fact]:
    groups = [[fact for fact in facts if (fact.truth == "yes") == is_yes] for is_yes in (True, False)]
    while facts:
        yield from (group[rng.integers(len(group))] for group in groups if group)


def _forms(slots: dict[str, str]) -> dict[str, str]:
    forms = {f"many_{slot}": plural(word) for slot, word in slots.items()}
    return slots | forms | {f"an_{slot}": with_article(word) for slot, word in slots.items()}


def evaluate_flats(flats: int, output: Path, settings: Settings) -> Figures:
    output = output.resolve()
    jobs = {}
    for name, seed in demo_flats(flats, settings).items():
        work = partial(_ask, output / "maps" / name)
        jobs[name] = ResumableJob(work, output / "answers" / f"{name}.json", changes={"seed": seed})
    outcomes = run_jobs(jobs, settings)
    asked = [entry for entries in outcomes.results.values() for entry in entries]
    verdicts = defaultdict(list)  # by kind of question, then by part of the wordings, then all
    for entry in asked:
        verdicts[entry["kind"]].append(entry["verdict"])
    for entry in asked:
        verdicts["held-out wordings" if entry["held_out"] else "development wordings"].append(entry["verdict"])
    verdicts["all"] = [entry["verdict"] for entry in asked]
    rows = {
        name: {"questions": len(own)} | {verdict: percent(each == verdict for each in own) for verdict in VERDICTS}
        for name, own in verdicts.items()
    }
    return score_sheet(rows, flats, outcomes, tokens=outcomes.tokens)


def _ask(folder: Path, settings: Settings) -> list[Figures]:
    questions = generate_questions(generate_flat(settings.seed), settings.seed)
    answers = Reasoner(map_of("demo", folder, settings), settings).ask([question.text for question in questions])
    return [
        {
            "kind": question.kind,
            "text": question.text,
            "truth": question.fact.truth,
            "held_out": question.is_held_out,
            "answer": answer.answer,
            "verdict": question.verdict(answer),
        }
        for question, answer in zip(questions, answers, strict=True)
    ]
