import subprocess
import venv
from pathlib import Path

import packaging
import pytest

from support.installs import shell, stand_in
from support.paths import ROOT


class Environment:
    def __init__(self, folder):
        venv.create(folder, symlinks=True)
        self.python, self.libraries = folder / "bin" / "python", next(folder.glob("lib/python*/site-packages"))
        (self.libraries / "packaging").symlink_to(Path(packaging.__file__).parent)

    def keep_torch(self, users_python):
        command = [self.python, "-E", ROOT / "scripts" / "keep_torch.py", users_python]
        return subprocess.run(command, capture_output=True, text=True, check=True)

    def torch_version(self):
        ask = "import importlib.util as u; print(u.find_spec('torch') and __import__('torch').__version__)"
        return shell(f'{self.python} -c "{ask}"', self.libraries.parent)


@pytest.fixture
def ours(tmp_path):
    return Environment(tmp_path / "ours")


@pytest.fixture
def users(tmp_path):
    return Environment(tmp_path / "users")


@pytest.mark.parametrize(("numpy", "limit"), [("1.26.4", ["numpy<2"]), ("2.2.6", [])])
def test_the_users_torch_is_linked_in_with_a_numpy_that_suits_it(ours, users, numpy, limit):
    stand_in(users.libraries, "torch", "2.7.0a0+nv25.2")
    stand_in(users.libraries, "numpy", numpy)
    for _ in range(2):  # the second set-up finds it through the link
        assert ours.keep_torch(users.python).stdout.split() == ["torch==2.7.0a0+nv25.2", *limit]
        assert ours.torch_version() == "2.7.0a0+nv25.2"


def test_a_torch_in_our_environment_comes_first(ours, users):
    stand_in(ours.libraries, "torch", "2.8.0+cu126")
    stand_in(users.libraries, "torch", "2.9.0")
    assert ours.keep_torch(users.python).stdout.split() == ["torch==2.8.0+cu126"]


@pytest.mark.parametrize(
    ("version", "source", "reason"),
    [("2.5.1", "", "2.6 or later is needed"), ("2.8.0", "raise OSError('no libcudnn')", "no libcudnn")],
)
def test_a_torch_that_cannot_serve_is_left_out_with_the_reason(ours, users, version, source, reason):
    stand_in(users.libraries, "torch", version, source)
    done = ours.keep_torch(users.python)
    assert done.stdout == ""
    assert reason in done.stderr
    assert ours.torch_version() == "None"


def test_with_no_torch_nothing_is_kept_or_said(ours, users):
    done = ours.keep_torch(users.python)
    assert (done.stdout, done.stderr) == ("", "")
