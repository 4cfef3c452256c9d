"""There is no GPU here: torch is made to report one, and to fail as it does on one that it cannot drive."""

import warnings

import pytest
import torch

from agent3d_ros import InputError
from agent3d_ros.core.process import devices, hardware
from agent3d_ros.perception.runtimes.choosing import choose_runtime

NO_KERNELS = "CUDA error: no kernel image is available for execution on the device"


@pytest.fixture(autouse=True)
def no_gpu(monkeypatch):
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(hardware, "NVIDIA_DEVICES", ())
    devices._warn_once.cache_clear()


@pytest.fixture
def gpu(monkeypatch):
    ones = torch.ones
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch, "ones", lambda *shape, device: ones(*shape))


@pytest.fixture
def old_gpu(gpu, monkeypatch):
    def fail(*arguments, **options):
        raise RuntimeError(f"{NO_KERNELS}\nCUDA kernel errors might be asynchronously reported")

    monkeypatch.setattr(torch.nn.functional, "conv2d", fail)


@pytest.fixture
def old_driver(monkeypatch, tmp_path):
    too_old = "CUDA initialization: The NVIDIA driver on your system is too old (found version 12020). Please update"
    monkeypatch.setattr(torch.cuda, "is_available", lambda: bool(warnings.warn(too_old, stacklevel=1)))
    monkeypatch.setattr(hardware, "NVIDIA_DEVICES", (tmp_path,))


def test_a_gpu_that_computes_is_used(gpu, caplog):
    assert devices.choose_device("auto").type == "cuda"
    assert caplog.messages == []


def test_with_no_gpu_the_cpu_is_used_in_silence(caplog):
    assert devices.choose_device("auto").type == "cpu"
    assert caplog.messages == []


def test_a_gpu_with_no_kernels_gives_way_to_the_cpu_and_that_is_said_once(old_gpu, caplog):
    assert [devices.choose_device("auto").type for _ in range(2)] == ["cpu", "cpu"]
    assert len(caplog.messages) == 1
    assert f"({NO_KERNELS}), so models run on the CPU" in caplog.text


def test_an_old_driver_is_named(old_driver, caplog):
    assert devices.choose_device("auto").type == "cpu"
    assert "driver on your system is too old" in caplog.text


def test_nothing_is_said_of_a_gpu_that_the_user_has_hidden(old_driver, monkeypatch, caplog):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    assert devices.choose_device("auto").type == "cpu"
    assert caplog.messages == []


@pytest.mark.parametrize(("name", "reason"), [("cuda", "no kernel image"), ("cuda:1", "finds only 1")])
def test_a_named_gpu_that_cannot_be_used_is_an_error(old_gpu, name, reason):
    with pytest.raises(InputError, match=f"--device {name} is not available.*{reason}"):
        devices.choose_device(name)


def runtime_for(name, device):
    return choose_runtime.__wrapped__(name, device).description


def test_a_gpu_gets_torch(gpu, monkeypatch, tmp_path):
    monkeypatch.setattr(hardware, "NVIDIA_DEVICES", (tmp_path,))
    assert runtime_for("auto", "auto") == "torch on cuda in float32"
    assert runtime_for("auto", "cpu").startswith("OpenVINO")


def test_a_gpu_that_torch_cannot_drive_leaves_the_models_to_openvino(old_driver, caplog):
    assert runtime_for("auto", "auto").startswith("OpenVINO")
    assert "cannot drive this GPU" in caplog.text


def test_openvino_on_a_gpu_is_refused():
    with pytest.raises(InputError, match="--runtime torch"):
        runtime_for("openvino", "cuda")
