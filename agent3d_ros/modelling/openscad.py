"""From an OpenSCAD program to a solid, or to the reasons why there is none."""

import re
import shutil
from dataclasses import dataclass
from pathlib import Path

from agent3d_ros.core.errors import InputError
from agent3d_ros.modelling.sandbox import Sandbox
from agent3d_ros.modelling.solids import UNPAINTED, Color, Solid
from agent3d_ros.settings import OpenScadSettings

MAX_COMPLAINTS = 12
_COMPLAINT = re.compile(r"^(?:ERROR|WARNING|DEPRECATED|TRACE|Current top level object).*", re.MULTILINE)
_COLOR = re.compile(rb"^\s*color\(\[([\d.]+), ([\d.]+), ([\d.]+),", re.MULTILINE)


@dataclass(frozen=True, eq=False)
class Build:
    code: str
    solid: Solid | None
    complaints: tuple[str, ...] = ()
    passed_cap: bool = False


class OpenScad:
    def __init__(self, settings: OpenScadSettings) -> None:
        if not (program := shutil.which(Path(settings.openscad).expanduser())):
            raise InputError(
                f"OpenSCAD is not found as '{settings.openscad}'. Install it (sudo apt-get install openscad), "
                "or give its path with --openscad."
            )
        self._sandbox = Sandbox(Path(program).resolve(), settings)
        usage = self._sandbox.run(["--help"], {})
        if "--export-format" not in (text := usage.log + usage.output.decode(errors="replace")):
            raise InputError(f"{program} is not OpenSCAD 2021.01 or later. Give the path of one with --openscad.")
        self._backend = backend_flags(text)
        self._stopped: dict[str, Build] = {}  # models repeat themselves, and a time-out is slow to find again

    def build(self, code: str) -> Build:
        if not code:
            return Build(code, None, ("The reply holds no OpenSCAD program.",))
        if code in self._stopped:
            return self._stopped[code]
        files = {"model.scad": code}
        done = self._sandbox.run([*self._backend, "--export-format", "binstl", "-o", "-", "model.scad"], files)
        if done.passed_cap:
            why = f"The program was stopped: {done.passed_cap}. Use fewer facets and shorter loops, and no minkowski."
            return self._stopped.setdefault(code, Build(code, None, (why,), passed_cap=True))
        # Errors come first, so that a flood of warnings cannot push them out.
        lines = sorted(dict.fromkeys(_COMPLAINT.findall(done.log)), key=lambda line: line.startswith(("WARN", "DEPR")))
        complaints = tuple(line[:300] for line in lines[:MAX_COMPLAINTS])
        if not done.ok:
            return Build(code, None, complaints or (f"OpenSCAD failed. {done.log[-300:]}".strip(),))
        # STL has no colour. The evaluated tree has, and takes no geometry to make.
        tree = self._sandbox.run(["--export-format", "csg", "-o", "-", "model.scad"], files)
        try:
            return Build(code, Solid.of_stl(done.output, _first_color(tree.output)), complaints)
        except ValueError as error:
            return Build(code, None, (*complaints, f"The result is no solid: {error}."))


def backend_flags(usage: str) -> list[str]:
    """What selects Manifold, going by --help: an option since mid 2024, and an experimental feature before."""
    if "--backend" in usage:
        return ["--backend=manifold"]
    return ["--enable=manifold"] if "--enable" in usage and "manifold" in usage else []


def _first_color(tree: bytes) -> Color:
    if not (found := _COLOR.search(tree)):
        return UNPAINTED
    red, green, blue = (min(float(value), 1.0) for value in found.groups())
    return red, green, blue
