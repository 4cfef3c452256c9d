import json

from support.commands import run, run_json
from support.truth import true_models


def test_each_wording_is_right_declined_or_wrong(true_demo_folder, saved):
    questions = [
        {"text": "How many beds?", "kind": "count", "accept": ["1"]},
        {"text": "How many blorps were fixed?", "kind": "count", "accept": ["1"]},
        {"text": "How tall is the fridge?", "kind": "measure", "accept": {"metres": 1.0, "within": 0.2}},
    ]
    to_bed = {"moves": True, "steps": [{"kind": "go", "object": "bed"}]}
    texts = ("Go to the bed", "Skedaddle", "Go to the sofa", "Go to the bed and the sofa")
    orders = [{"text": text, **to_bed} for text in texts]
    orders += [{"text": "Go to the bed", "keep_out": ["study"], **to_bed}]
    orders += [{"text": text, "moves": False, "steps": []} for text in ("Avoid the bed", "Go to the bed")]
    carried = [{"kind": "pick", "object": "vase"}, {"kind": "place", "room": "study"}]
    orders += [
        {"text": f"Take the vase to the {room}", "moves": True, "steps": carried} for room in ("study", "kitchen")
    ]
    files = [saved(name, json.dumps(entries)) for name, entries in (("q.json", questions), ("o.json", orders))]
    with true_models(truth=None):
        scored = run_json("eval", "wordings", true_demo_folder, *files)["wordings"]
    assert [each["verdict"] for each in scored] == (
        "right declined wrong right declined wrong wrong wrong right wrong right wrong".split()
    )
    assert "bad.json" in run("eval", "wordings", true_demo_folder, saved("bad.json", "[3]"), expect=2).stderr
