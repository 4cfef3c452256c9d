"""From an OpenSCAD program to a solid, or to the reasons why there is none."""

import re
import shutil
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from agent3d_ros.core.errors import InputError
from agent3d_ros.modelling.paint import colored_programs, part_of_faces
from agent3d_ros.modelling.sandbox import Sandbox, SandboxResult
from agent3d_ros.modelling.solids import UNPAINTED, Solid
from agent3d_ros.settings import OpenScadSettings

MAX_COMPLAINTS = 12
_COMPLAINT = re.compile(r"^(?:ERROR|WARNING|DEPRECATED|TRACE|Current top level object).*", re.MULTILINE)


@dataclass(frozen=True, eq=False)
class Build:
    code: str
    solid: Solid | None
    complaints: tuple[str, ...] = ()
    exceeded_limit: bool = False


class OpenScad:
    def __init__(self, settings: OpenScadSettings) -> None:
        if not (program := shutil.which(Path(settings.openscad).expanduser())):
            raise InputError(
                f"OpenSCAD is not found as '{settings.openscad}'. Install it (sudo apt-get install openscad), "
                "or give its path with --openscad."
            )
        self._sandbox = Sandbox(Path(program).resolve(), settings)
        usage = self._sandbox.run(["--help"], {})
        text = usage.log + usage.output.decode(errors="replace")
        if "--export-format" not in text:
            raise InputError(f"{program} is not OpenSCAD 2021.01 or later. Give the path of one with --openscad.")
        self._backend = backend_flags(text)
        self._stopped: dict[str, Build] = {}  # models repeat themselves, and a time-out is slow to find again

    def build(self, code: str) -> Build:
        if not code:
            return Build(code, None, ("The reply holds no OpenSCAD program.",))
        if code in self._stopped:
            return self._stopped[code]
        done = self._stl(code)
        if done.exceeded_limit:
            advice = "Use fewer facets and shorter loops, and no minkowski."
            why = f"The program was stopped: {done.exceeded_limit}. {advice}"
            return self._stopped.setdefault(code, Build(code, None, (why,), exceeded_limit=True))
        # Errors come first, so that a flood of warnings cannot push them out.
        lines = sorted(dict.fromkeys(_COMPLAINT.findall(done.log)), key=lambda line: line.startswith(("WARN", "DEPR")))
        complaints = tuple(line[:300] for line in lines[:MAX_COMPLAINTS])
        if not done.ok:
            return Build(code, None, complaints or (f"OpenSCAD failed. {done.log[-300:]}".strip(),))
        try:
            return Build(code, self._painted(Solid.of_stl(done.output, UNPAINTED), code), complaints)
        except ValueError as error:
            return Build(code, None, (*complaints, f"The result is no solid: {error}."))

    def _stl(self, code: str) -> SandboxResult:
        arguments = [*self._backend, "--export-format", "binstl", "-o", "-", "model.scad"]
        return self._sandbox.run(arguments, {"model.scad": code})

    def _painted(self, solid: Solid, code: str) -> Solid:
        """The CSG tree has the colours, and is quick to export. If it has only one, the whole solid gets that."""
        tree = self._sandbox.run(["--export-format", "csg", "-o", "-", "model.scad"], {"model.scad": code}).output
        programs = colored_programs(tree.decode(errors="replace"))
        plain = replace(solid, colors=(next(iter(programs), UNPAINTED),))
        if len(programs) < 2:
            return plain
        parts = {}
        for color, program in programs.items():
            done = self._stl(program)
            if done.exceeded_limit:
                break
            with suppress(ValueError):
                parts[color] = Solid.of_stl(done.output if done.ok else b"", color).shape
        if not parts:
            return plain
        return Solid(solid.shape, (*parts, UNPAINTED), part_of_faces(solid.shape, list(parts.values())))


def backend_flags(usage: str) -> list[str]:
    """What selects Manifold, going by --help: an option since mid 2024, and an experimental feature before."""
    if "--backend" in usage:
        return ["--backend=manifold"]
    return ["--enable=manifold"] if "--enable" in usage and "manifold" in usage else []
