"""Running one program on untrusted input: limits on time, memory and output, inside bubblewrap."""

import os
import re
import shutil
import signal
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from agent3d_ros.core.errors import InputError
from agent3d_ros.settings import OpenScadSettings

_FONTS = ("/etc/fonts", "/usr/share/fonts")
_SYSTEM = ("/bin", "/lib", "/lib64", "/usr/bin", "/usr/lib", "/usr/lib64")
# The shell counts memory in kilobytes, and files in blocks of 512 bytes.
_LIMITED = 'ulimit -c 0; ulimit -v "$1"; ulimit -f "$2"; shift 2; exec "$@"'
_OPT_OUT = "To run model-written code with no sandbox, where it can read your files, pass --unconfined."


@dataclass(frozen=True)
class SandboxResult:
    ok: bool
    output: bytes = b""
    log: str = ""
    exceeded_limit: str = ""  # in words, if a limit ended it


class Sandbox:
    """The program sees its job folder, its own libraries and the fonts, all read-only. It has no network."""

    def __init__(self, program: Path, settings: OpenScadSettings) -> None:
        self._program = program
        self._settings = settings
        self._bwrap = [] if settings.unconfined else _bwrap_command(program)
        if self._bwrap and not (trial := self.run(["--version"], {})).ok:
            reason = (trial.exceeded_limit or trial.log).strip()[:300]
            raise InputError(
                f"{program} does not start in a bubblewrap sandbox ({reason}). "
                f"The system must allow user namespaces, and a snap or AppImage must be unpacked. {_OPT_OUT}"
            )

    def run(self, arguments: Sequence[str], files: Mapping[str, str]) -> SandboxResult:
        """Run in a new job folder that holds `files`."""
        settings = self._settings
        with tempfile.TemporaryDirectory() as job, tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as log:
            for name, text in files.items():
                (Path(job) / name).write_text(text, encoding="utf-8")
            inside = ["--ro-bind", job, "/job", "--chdir", "/job", "--remount-ro", "/"] if self._bwrap else []
            output_blocks = settings.scad_output_mb * 10**6 // 512
            limits = [str(settings.scad_memory_mb * 1000), str(output_blocks)]
            with subprocess.Popen(
                ["/bin/sh", "-c", _LIMITED, "sh", *limits, *self._bwrap, *inside, str(self._program), *arguments],
                cwd=job,
                # Keys stay out. Each further arena would count 64 MB against the limit.
                env={"PATH": os.defpath, "LC_ALL": "C.UTF-8", "MALLOC_ARENA_MAX": "2"},
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=log,
                start_new_session=True,
            ) as process:
                try:
                    process.wait(settings.scad_timeout_s)
                except subprocess.TimeoutExpired:
                    return SandboxResult(False, exceeded_limit=f"it did not finish in {settings.scad_timeout_s:g} s")
                finally:
                    if process.returncode is None:
                        os.killpg(process.pid, signal.SIGKILL)
            if max(os.fstat(file.fileno()).st_size for file in (output, log)) >= output_blocks * 512:
                return SandboxResult(False, exceeded_limit=f"it wrote more than {settings.scad_output_mb} MB")
            output.seek(0)
            log.seek(0)
            said = log.read().decode(errors="replace")
            if process.returncode and re.search(r"bad_alloc|[Cc]annot (re)?allocate memory", said):
                return SandboxResult(
                    False, exceeded_limit=f"it needed more than {settings.scad_memory_mb} MB of memory"
                )
            return SandboxResult(process.returncode == 0, output.read(), said)


def _bwrap_command(program: Path) -> list[str]:
    if not (bwrap := shutil.which("bwrap")):
        raise InputError(
            f"Model-written code runs inside bubblewrap, which is missing: sudo apt-get install bubblewrap. {_OPT_OUT}"
        )
    listed = subprocess.run(["ldd", program], env={"PATH": os.defpath}, capture_output=True, text=True, check=False)
    libraries = [os.path.normpath(path) for path in re.findall(r"(/.*) \(0x", listed.stdout)]
    # A wrapper script names no libraries, and needs the system's programs.
    shown = [*(libraries or _SYSTEM), str(program), *_FONTS]
    return [
        bwrap,
        *("--unshare-all", "--die-with-parent", "--cap-drop", "ALL"),
        *("--setenv", "LD_LIBRARY_PATH", ":".join(dict.fromkeys(map(os.path.dirname, libraries)))),
        *("--symlink", str(program), "/proc/self/exe"),  # newer builds find their own folder by it
        *("--dev-bind", "/dev/null", "/dev/null"),
        *(word for path in shown for word in ("--ro-bind-try", path, path)),
    ]
