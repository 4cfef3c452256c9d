"""Finding out quickly that a model can be neither loaded nor downloaded. The hub's client would try for a minute."""

import threading
from contextlib import suppress
from pathlib import Path

from agent3d_ros.core.errors import Agent3DError

PATIENCE_S = 3.0


def require_model(name: str) -> None:
    if Path(name).expanduser().is_dir() or Path(name).expanduser().is_absolute():
        return
    with suppress(ValueError):  # loading says what is wrong with such a name
        if _cached_commit(name) is None:
            require_hub(name)


def version_of_model(name: str) -> object:
    """Differs whenever the weights on this machine do."""
    folder = Path(name).expanduser()
    if folder.is_dir():
        return [(file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in sorted(folder.glob("*.*"))]
    with suppress(ValueError):
        return _cached_commit(name)
    return None


def _cached_commit(name: str) -> str | None:
    """Raises ValueError for a name that the hub cannot have."""
    import huggingface_hub

    config = huggingface_hub.try_to_load_from_cache(name, "config.json")
    return Path(config).parent.name if isinstance(config, str) else None


def require_hub(name: str) -> None:
    """Any answer will do. A thread asks, since looking up a host has no time-out."""
    import huggingface_hub

    answers = []

    def ask() -> None:
        with suppress(Exception):  # each version of the client has errors of its own
            answers.append(huggingface_hub.get_session().head(huggingface_hub.constants.ENDPOINT, timeout=PATIENCE_S))

    thread = threading.Thread(target=ask, daemon=True)
    thread.start()
    thread.join(PATIENCE_S)
    if not answers:
        raise Agent3DError(
            f"The model {name} is not on this machine and could not be downloaded, since the model hub cannot be "
            "reached. Run agent3d doctor once with a network connection, or name a folder that holds the model."
        )
