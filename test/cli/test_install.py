import subprocess
import sys

from support.commands import run_json
from support.paths import ROOT
from support.server import completion, refusal


def test_the_parameter_file_is_the_schemas():
    written = subprocess.run(
        [sys.executable, ROOT / "scripts" / "write_parameter_file.py"], capture_output=True, text=True, check=True
    )
    assert (ROOT / "config" / "agent3d.yaml").read_text() == written.stdout


def test_doctor_tells_a_working_endpoint_from_a_blind_and_a_dead_one(server):
    def vlm_check(expect):
        checks = run_json("doctor", "--labeller", "none", *server.flags, expect=expect)["checks"]
        return next(check["detail"] for check in checks if check["name"] == "VLM")

    server.script = [completion({"color": "Red"}), completion({"color": "blue"}), refusal(404, "no such model")]
    assert "sees pictures" in vlm_check(0)
    assert "may not see pictures" in vlm_check(1)
    assert "--vlm-model" in vlm_check(1)
