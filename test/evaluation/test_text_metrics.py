import pytest

from agent3d_ros.evaluation.text_metrics import text_scores


@pytest.mark.slow
def test_scores_match_values_worked_out_by_hand():
    scores = text_scores(["on desk", "Red\u2028chair"], [["on desk", "floor"], ["red sofa"]])
    # Unigrams 3 of 4. ROUGE-L 1 and 1/2. CIDEr is 10 times the mean, over n = 1..4 and the references, of the cosines:
    # (1 + 1 + 0 + 0) / 4 / 2 for the first, and (1/2 + 0 + 0 + 0) / 4 for the second.
    assert (scores["EM"], scores["BLEU-1"], scores["ROUGE-L"], scores["CIDEr"]) == pytest.approx(
        (50, 75, 75, 100 * (2.5 + 1.25) / 2)
    )
    assert 0 < scores["METEOR"] < 100
