from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
DATA = ROOT.parent / "shared" / "data"
needs_data = pytest.mark.skipif(not DATA.is_dir(), reason="../shared/data, which may not be redistributed, is absent")


def scannet(name):
    return DATA / "scannet" / name / f"{name}_vh_clean_2.ply"
