"""Exact match, BLEU, METEOR, ROUGE-L and CIDEr, by pycocoevalcap."""

import shutil
from collections.abc import Sequence
from importlib.util import find_spec
from statistics import fmean

from agent3d_ros.core.errors import InputError

METRICS = ("BLEU-1", "BLEU-4", "METEOR", "ROUGE-L", "CIDEr", "EM")


def check_scorers() -> None:
    """Call before any token is spent."""
    if not find_spec("pycocoevalcap"):
        raise InputError("Scoring needs pycocoevalcap. In the checkout, run: pip install '.[eval]'")
    if not shutil.which("java"):
        raise InputError(
            "The tokenizer and METEOR need Java. On Debian or Ubuntu: sudo apt-get install default-jre-headless"
        )


def text_scores(predictions: Sequence[str], references: Sequence[Sequence[str]]) -> dict[str, float]:
    """In percent."""
    from pycocoevalcap.bleu.bleu import Bleu
    from pycocoevalcap.cider.cider import Cider
    from pycocoevalcap.meteor.meteor import Meteor
    from pycocoevalcap.rouge.rouge import Rouge
    from pycocoevalcap.tokenizer.ptbtokenizer import PTBTokenizer

    def tokenized(groups: Sequence[Sequence[str]]) -> dict[int, list[str]]:
        # The tokenizer pairs its output with its input by line, so no kind of line break may reach it.
        lines = [[" ".join(text.replace("|", " ").split()) or "." for text in group] for group in groups]
        return PTBTokenizer().tokenize({i: [{"caption": line} for line in own] for i, own in enumerate(lines)})

    truth = tokenized(references)
    said = tokenized([[prediction] for prediction in predictions])
    bleu = Bleu(4).compute_score(truth, said, verbose=0)[0]
    others = [scorer.compute_score(truth, said)[0] for scorer in (Meteor(), Rouge(), Cider())]
    exact = fmean(prediction in answers for prediction, answers in zip(predictions, references, strict=True))
    return {name: 100 * float(value) for name, value in zip(METRICS, (bleu[0], bleu[3], *others, exact), strict=True)}
