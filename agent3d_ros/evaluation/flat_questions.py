"""Questions about demo flats, in many wordings. Right, declined and wrong answers are counted apart."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from agent3d_ros.app.batch.jobs import run_jobs
from agent3d_ros.app.batch.scenes import fingerprint, json_cached, map_once
from agent3d_ros.app.reasoner import Reasoner
from agent3d_ros.core.files.reading import read_yaml
from agent3d_ros.evaluation.flat_facts import Fact, FlatFacts
from agent3d_ros.language.answers.answer import Answer
from agent3d_ros.language.wording import with_article
from agent3d_ros.scene.queries.kinds import plural
from agent3d_ros.settings import Settings
from agent3d_ros.sources.demo.flat import Flat, generate_flat

EACH = 2  # questions for each wording
VERDICTS = ("right", "declined", "wrong")
PARTS = ("development wordings", "held-out wordings")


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
    rng, facts, questions = np.random.default_rng(seed), FlatFacts(flat), []
    for kind, wordings in read_yaml(Path(__file__).with_name("wordings.yaml")).items():
        drawn = _drawn(list(facts.kinds[kind]()), rng)
        for (number, wording), _ in ((each, turn) for each in enumerate(wordings) for turn in range(EACH)):
            if fact := next(drawn, None):
                text = wording.format(**_forms(fact.slots))
                questions.append(FlatQuestion(kind, text, fact, 3 * number >= 2 * len(wordings)))
    return list({question.text: question for question in questions}.values())


def _drawn(facts: list[Fact], rng: np.random.Generator) -> Iterator[Fact]:
    groups = [[fact for fact in facts if (fact.truth == "yes") == is_yes] for is_yes in (True, False)]
    while facts:
        yield from (group[rng.integers(len(group))] for group in groups if group)


def _forms(slots: dict[str, str]) -> dict[str, str]:
    forms = {f"many_{slot}": plural(word) for slot, word in slots.items()}
    return slots | forms | {f"an_{slot}": with_article(word) for slot, word in slots.items()}


def evaluate_flats(flats: int, output: Path, settings: Settings) -> dict[str, Any]:
    seeds = range(settings.seed, settings.seed + flats)
    outcomes = run_jobs({f"flat-{seed}": partial(_ask_flat, seed, output.resolve()) for seed in seeds}, settings)
    asked = [entry for entries in outcomes.results.values() for entry in entries]
    groups: dict[str, list[str]] = {}
    for key in (lambda entry: entry["kind"], lambda entry: PARTS[entry["held_out"]], lambda _: "all"):
        for entry in asked:
            groups.setdefault(key(entry), []).append(entry["verdict"])
    rows = {
        name: {"questions": len(own)} | {verdict: 100 * own.count(verdict) / len(own) for verdict in VERDICTS}
        for name, own in groups.items()
    }
    return {"rows": rows, "published": {}, "scenes": flats, "failed": outcomes.failed, "tokens": outcomes.tokens}


def _ask_flat(seed: int, output: Path, settings: Settings) -> list[dict[str, Any]]:
    settings, questions = settings.changed(seed=seed), generate_questions(generate_flat(seed), seed)
    texts = [question.text for question in questions]

    def ask() -> list[dict[str, Any]]:
        answers = Reasoner(map_once("demo", output / "maps" / f"flat-{seed}", settings), settings).ask(texts)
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

    return json_cached(output / "answers" / f"flat-{seed}.json", fingerprint("demo", settings, texts), ask)
