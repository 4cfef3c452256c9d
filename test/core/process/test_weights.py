import os
import re
import socket
import subprocess
import sys
import time

import pytest

from agent3d_ros import Agent3DError, InputError

pytestmark = pytest.mark.slow


def load(kind, name):
    import transformers  # late, since it takes seconds and every run collects this file

    from agent3d_ros.core.process import weights

    return weights.load(getattr(transformers, kind), name)


@pytest.fixture
def lookups(monkeypatch):
    """No network: every name that is looked up is noted, and is not found."""
    noted = []

    def fail(host, *arguments, **options):
        noted.append(host)
        raise socket.gaierror(socket.EAI_AGAIN, "Temporary failure in name resolution")

    monkeypatch.setattr(socket, "getaddrinfo", fail)
    return noted


@pytest.fixture
def tiny(tmp_path):
    import transformers

    sizes = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1}
    transformers.SiglipVisionModel(transformers.SiglipVisionConfig(**sizes)).save_pretrained(tmp_path / "modèle")
    return tmp_path / "modèle"


@pytest.fixture(scope="module")
def fetched():
    load("Sam2Model", name := "facebook/sam2.1-hiera-tiny")
    return name


@pytest.mark.models
def test_with_no_network_a_fetched_model_and_a_folder_load(fetched, tiny, lookups):
    assert load("Sam2Model", fetched).num_parameters() > 30e6
    assert load("SiglipVisionModel", str(tiny)).config.hidden_size == 8
    assert not lookups


def test_with_no_network_a_missing_model_is_named(lookups, monkeypatch):
    monkeypatch.setattr(time, "sleep", lambda seconds: None)  # the hub's client tries for 23 s
    with pytest.raises(Agent3DError, match=r"owner/absent is not on this machine.*network connection"):
        load("Sam2Model", "owner/absent")


def test_weights_that_are_damaged_or_of_another_model_are_not_made_up(tiny, lookups):
    with pytest.raises(InputError, match="not a SiglipTextModel"):
        load("SiglipTextModel", str(tiny))
    (file := tiny / "model.safetensors").write_bytes(file.read_bytes()[:-100])
    with pytest.raises(InputError, match="cut off"):
        load("SiglipVisionModel", str(tiny))
    file.unlink()
    with pytest.raises(InputError, match="holds a whole model"):
        load("SiglipVisionModel", str(tiny))


def test_with_no_network_and_no_model_it_says_so_at_once_and_imports_no_torch(tmp_path):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        hub = {
            "HF_HOME": str(tmp_path),
            "HF_HUB_CACHE": str(tmp_path),
            "NO_PROXY": "127.0.0.1",
            "no_proxy": "127.0.0.1",
        }
        hub["HF_ENDPOINT"] = f"http://127.0.0.1:{closed.getsockname()[1]}"
        command = [sys.executable, "-X", "importtime", "-m", "agent3d_ros", "map", "demo", "-o", tmp_path / "map"]
        done = subprocess.run(command, env=os.environ | hub, capture_output=True, text=True, check=False)
    assert "the model hub cannot be reached" in done.stderr
    assert "Retrying" not in done.stderr
    assert not re.search(r"\| +torch$", done.stderr, re.M)
