import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from importlib import metadata

import numpy as np
import pytest

from agent3d_ros import InputError, load_settings
from agent3d_ros.perception.runtimes.choosing import runtime_of
from agent3d_ros.perception.runtimes.openvino_runtime import OpenVinoRuntime
from agent3d_ros.perception.runtimes.runtime import Design, Graph

pytestmark = pytest.mark.slow


def scaling(factor):
    import torch  # late, since it takes seconds and every run collects this file

    class Scaling(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.factors = torch.nn.Buffer(torch.full((64,), factor))

        def forward(self, values):
            return (values * self.factors,)

    return Scaling()


class Model:
    """A folder whose one weight is a number, and a count of its conversions."""

    def __init__(self, folder):
        self.folder = folder
        self.conversions = 0
        folder.mkdir()
        self.set_factor(2.0)

    def set_factor(self, factor):
        (self.folder / "factor.txt").write_text(str(factor))

    def design(self):
        self.conversions += 1
        module = scaling(float((self.folder / "factor.txt").read_text()))
        return Design({"scale": Graph(module, (np.ones((2, 64), np.float32),), ((0,),))}, {"table": np.arange(3)})

    def factor(self, device="CPU"):
        loaded = OpenVinoRuntime("f32", device=device).load(str(self.folder), "scaling", self.design)
        assert loaded.tables["table"].tolist() == [0, 1, 2]
        return loaded.networks["scale"](np.ones((5, 64), np.float32))[0].mean()


@pytest.fixture
def model(tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_ASSETS_CACHE", str(tmp_path / "assets"))
    return Model(tmp_path / "modèle")


def test_a_model_is_converted_once_even_by_several_at_a_time(model):
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(lambda _: model.factor(), range(4))) == [2] * 4
    assert model.conversions == 1


def test_new_weights_are_converted_again(model):
    assert model.factor() == 2
    model.set_factor(3.25)
    assert model.factor() == 3.25


@pytest.mark.parametrize("library", ["torch", "transformers", "openvino"])
def test_another_version_of_a_library_converts_again(model, monkeypatch, library):
    model.factor()
    version = metadata.version
    monkeypatch.setattr(metadata, "version", lambda name: "0.0" if name == library else version(name))
    model.factor()
    assert model.conversions == 2


def test_another_device_is_used_or_refused_by_its_name(model):
    assert model.factor("AUTO:CPU") == 2
    assert "auto:cpu" in runtime_of(load_settings(openvino_device="AUTO:CPU")).description
    with pytest.raises(InputError, match=r"finds no device GPU\.9, only CPU"):
        runtime_of(load_settings(openvino_device="GPU.9"))
    with pytest.raises(InputError, match="Leave out --runtime torch"):
        runtime_of(load_settings(openvino_device="GPU", runtime="torch"))


@pytest.mark.parametrize("name", ["scale.bin", "scale.xml", "table.npy", "contents.json"])
def test_a_file_that_is_cut_off_is_made_again(model, tmp_path, name):
    model.factor()
    (file,) = tmp_path.glob(f"assets/*/*/{name}")
    file.write_bytes(file.read_bytes()[:-20])
    assert model.factor() == 2
    assert model.conversions == 2


def test_with_nowhere_to_keep_it_a_model_still_runs(model, tmp_path, caplog):
    (tmp_path / "assets").touch()
    assert model.factor() == 2
    assert "HF_ASSETS_CACHE" in caplog.text


def imported_by(*arguments):
    done = subprocess.run([sys.executable, "-X", "importtime", *arguments], capture_output=True, text=True, check=True)
    return set(re.findall(r"\| +([\w.]+)$", done.stderr, re.M))


def test_openvinos_telemetry_never_loads():
    imported = imported_by("-c", "import agent3d_ros.perception.runtimes.openvino_runtime")
    assert "openvino.tools.ovc.telemetry_stub" in imported
    assert "openvino_telemetry.main" not in imported


def test_openvino_and_open3d_load_in_either_order():
    """Each brings a copy of the same threading library."""
    start = "from agent3d_ros.perception.runtimes.openvino_library import ov; ov.Core().available_devices"
    render = "from agent3d_ros.app import doctor; doctor._renderer(None)"
    for first, second in ((start, render), (render, start)):
        assert {"open3d", "openvino"} <= imported_by("-c", f"{first}; {second}")


@pytest.mark.models
def test_new_words_need_no_slow_library(recorded_folder, tmp_path):
    imported_by("-m", "agent3d_ros", "locate", recorded_folder, f"a first {tmp_path.name}")
    imported = imported_by("-m", "agent3d_ros", "locate", recorded_folder, f"a thing from {tmp_path}")
    assert "openvino" in imported
    assert not imported & {"torch", "transformers", "numba", "open3d"}
