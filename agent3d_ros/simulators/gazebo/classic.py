"""Making a world that was written for Gazebo Classic behave as it did there."""

import logging
from contextlib import suppress
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

import numpy as np

log = logging.getLogger(__name__)


def hold_static(world: Element) -> None:
    """What a static model includes is static too. Today's Gazebo would let it fall."""
    for model in world.iter("model"):
        if model.findtext("static", "").strip() in ("true", "1"):
            for part in (*model.findall("include"), *model.findall("model")):
                if part.find("static") is None:
                    SubElement(part, "static").text = "true"


def mend_models(world: Element, folders: list[Path], into: Path) -> None:
    """One impossible inertia makes today's Gazebo refuse a world, so such models get a stand-in `into` a folder."""
    names = {Path(include.findtext("uri", "").strip()).name for include in world.iter("include")} - {"", ".."}
    for name in sorted(names):
        model = next((folder / name for folder in folders if (folder / name).is_dir()), None)
        if model is None:
            continue
        mended = {file: root for file in model.glob("*.sdf") if (root := _mended(file)) is not None}
        if mended:
            log.warning("The model %s has an impossible inertia, and gets Gazebo's default.", name)
            (into / name).mkdir(parents=True)
            for entry in model.iterdir():
                if entry in mended:
                    ElementTree.ElementTree(mended[entry]).write(into / name / entry.name, encoding="utf-8")
                else:
                    (into / name / entry.name).symlink_to(entry)


def _mended(file: Path) -> Element | None:
    with suppress(ElementTree.ParseError, ValueError):  # Gazebo words its own complaint about those
        root = ElementTree.fromstring(file.read_bytes().lstrip())
        bad = [inertia for inertia in root.iter("inertia") if not _is_possible(inertia)]
        for inertia in bad:
            inertia.clear()
        return root if bad else None
    return None


def _is_possible(inertia: Element) -> bool:
    """The principal moments are positive, and obey the triangle inequality."""
    xx, yy, zz = (float(inertia.findtext(name) or 1) for name in ("ixx", "iyy", "izz"))
    xy, xz, yz = (float(inertia.findtext(name) or 0) for name in ("ixy", "ixz", "iyz"))
    least, middle, most = np.linalg.eigvalsh([[xx, xy, xz], [xy, yy, yz], [xz, yz, zz]])
    return bool(least > 0 and least + middle >= most * (1 - 1e-9))
