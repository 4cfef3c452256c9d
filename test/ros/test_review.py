"""The review page on a running mapper's map."""

import json
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from agent3d_ros import load_map
from agent3d_ros.evaluation.correcting.page_client import PageClient


@pytest.mark.models
def test_corrections_go_through_the_mapper_that_keeps_the_map(probe, recorded_folder, tmp_path):
    folder = shutil.copytree(recorded_folder, tmp_path / "map")
    (sofa,) = (thing for thing in load_map(folder).objects if thing.label == "sofa")
    probe.start_true("mapper", labeller="none", map_path=folder)
    probe.until(lambda: probe.statuses)

    def review(process):
        started = json.loads(process.stdout.readline())
        assert started["live"]
        page = PageClient(started["url"])
        reply = page.edit(action="name", target=sofa.id, text="the throne")
        assert [thing["title"] for thing in reply["update"]["objects"]] == ["the throne"]
        page.undo()
        page.edit(action="remove", target=sofa.id)
        click = {"action": "add", "view": sofa.crops[0].view}
        click["points"] = np.reshape(sofa.crops[0].box, (2, 2)).mean(axis=0).tolist()
        masks = page.ask("masks", **click)["masks"]
        page.edit(**click, text="exhibit", choice=len(masks) - 1)
        return masks[-1]

    command = [sys.executable, "-m", "agent3d_ros", "review", folder, "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process, ThreadPoolExecutor(1) as pool:
        try:
            probe.until((ended := pool.submit(review, process)).done, 300)
        finally:
            process.terminate()
    chosen = ended.result()
    things = {thing.title: thing for thing in load_map(folder).objects}
    assert things["exhibit"].box.size == pytest.approx(chosen["size"], abs=0.05)
    assert not {"sofa", "the throne"} & set(things)
    assert process.returncode == 0
