"""agent3d review: a map's report with corrections."""

import json
import signal
import threading
from contextlib import ExitStack
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from agent3d_ros.cli.flags import MapFolder
from agent3d_ros.cli.shell import command, printable
from agent3d_ros.core.errors import InputError
from agent3d_ros.settings import ModelSettings, Settings

if TYPE_CHECKING:
    from agent3d_ros.review.access import ReviewedMap


@command(ModelSettings, progress=False)
def review(
    folder: MapFolder,
    settings: Settings,
    port: Annotated[int, Option(min=0, max=65535, help="On 127.0.0.1. With 0, any that is free.")] = 0,
    namespace: Annotated[str, Option(help="The ROS namespace of the mapper, if one runs on this map.")] = "",
    prints_json: Annotated[bool, Option("--json", help="Print one JSON document, once it is serving.")] = False,
) -> None:
    """Correct a map in the browser, starting with what is most in doubt. It serves this computer only."""
    from agent3d_ros.review.server import serving
    from agent3d_ros.review.session import ReviewSession

    folder = folder.expanduser().resolve()
    stop = threading.Event()
    with ExitStack() as stack:
        reviewed = _reviewed(folder, settings, namespace, stack)
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            stack.callback(signal.signal, number, signal.signal(number, lambda *_: stop.set()))
        session = stack.enter_context(ReviewSession(folder, reviewed, settings))
        url = stack.enter_context(serving(session, port))
        document = json.dumps({"url": url, "map": str(folder), "live": reviewed.is_live})
        words = f"Open {url} to correct {folder}.\nEach correction is saved at once. Ctrl-C ends this."
        print(document if prints_json else printable(words), flush=True)
        stop.wait()


def _reviewed(folder: Path, settings: Settings, namespace: str, stack: ExitStack) -> "ReviewedMap":
    """A map that a running mapper keeps is corrected through that mapper."""
    from agent3d_ros.review.access import KeptMap, StoredMap, is_kept

    if not is_kept(folder):
        return StoredMap(folder, settings)
    if not find_spec("rclpy"):
        raise InputError(f"A running mapper keeps {folder}. Source ROS 2 here as for that mapper, or stop it first.")
    from agent3d_ros.nodes.assistant import running_assistant

    return KeptMap(folder, stack.enter_context(running_assistant("review", namespace)).mapper)
