"""Which revision of a model is meant, and whether it can be had. The hub's client would try for a minute."""

import json
import logging
import threading
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from agent3d_ros.core.errors import Agent3DError, InputError

log = logging.getLogger(__name__)
PATIENCE_S = 3.0
# The commits that were tested. Any other name means its main branch, unless it is written as NAME@REVISION.
PINNED = {
    "facebook/sam2.1-hiera-tiny": "de431c4043854a71d8101e17995dfe596bf101a5",
    "facebook/sam2.1-hiera-small": "ee5bba1d82bb8749febdf90f45e84b687142ba03",
    "google/siglip2-base-patch16-224": "75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2",
    "google/siglip2-large-patch16-256": "787800c8990e6f058423089178e718139608408c",
    "facebook/detr-resnet-50": "1d5f47bd3bdd2c4bbfa585418ffe6da5028b4c0b",
    "facebook/dinov2-small": "ed25f3a31f01632728cabb09d1542f84ab7b0056",
    "HuggingFaceTB/SmolVLM2-500M-Video-Instruct": "4cde9d208e19519c36917aa170fffc7e381aa0ad",
}


def is_folder(name: str) -> bool:
    """Whether the name means a folder, which may be missing, and nothing on the hub."""
    return Path(name).expanduser().is_dir() or Path(name).expanduser().is_absolute()


@cache
def repository_and_revision(name: str) -> tuple[str, str]:
    """With no network, a cache that holds another revision of a pinned model still serves."""
    repository, _, revision = name.partition("@")
    if revision or repository not in PINNED:
        return repository, revision or "main"
    pin = PINNED[repository]
    if not _cached(repository, pin) and _cached(repository, "main") and not _hub_answers():
        log.warning("The hub cannot be reached, so the cached %s is used, which is not the tested revision.", name)
        return repository, "main"
    return repository, pin


def require_model(name: str) -> None:
    if is_folder(name):
        return
    with suppress(ValueError):  # loading says what is wrong with such a name
        if not _cached(*repository_and_revision(name)):
            require_hub(name)


def version_of_model(name: str) -> object:
    """Differs whenever the weights on this machine do."""
    folder = Path(name).expanduser()
    if folder.is_dir():
        return [(file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in sorted(folder.glob("*.*"))]
    with suppress(ValueError):
        config = _cached(*repository_and_revision(name))
        return config.parent.name if config else None
    return None


def model_json(name: str, file: str) -> dict[str, Any]:
    """One of a model's small files, with no need for transformers. It is empty if the model has no such file."""
    path = Path(name).expanduser() / file if is_folder(name) else _fetched(name, file)
    if path is None or not path.is_file():
        return {}
    try:
        return dict(json.loads(path.read_bytes()))
    except (ValueError, TypeError) as error:
        raise InputError(f"{path} is damaged ({error}). Download the model again.") from error


def not_downloaded(name: str, error: Exception) -> Agent3DError:
    cause = str(error).strip().partition("\n")[0]
    return Agent3DError(
        f"The model {name} is not on this machine and could not be downloaded ({cause}). "
        "Check the name, run once with a network connection, or name a folder that holds it."
    )


def require_hub(name: str) -> None:
    if not _hub_answers():
        raise Agent3DError(
            f"The model {name} is not on this machine and could not be downloaded, since the model hub cannot be "
            "reached. Run agent3d doctor once with a network connection, or name a folder that holds the model."
        )


def _fetched(name: str, file: str) -> Path | None:
    import huggingface_hub
    from huggingface_hub.errors import EntryNotFoundError, LocalEntryNotFoundError

    repository, revision = repository_and_revision(name)
    try:
        known = huggingface_hub.try_to_load_from_cache(repository, file, revision=revision)
        if known is not None:  # the cache also remembers that a file does not exist
            return Path(known) if isinstance(known, str) else None
        require_hub(name)
        return Path(huggingface_hub.hf_hub_download(repository, file, revision=revision))
    except LocalEntryNotFoundError as error:
        raise not_downloaded(name, error) from error
    except EntryNotFoundError:
        return None
    except (OSError, ValueError) as error:
        raise not_downloaded(name, error) from error


def _cached(repository: str, revision: str) -> Path | None:
    """The model's config file. Raises ValueError for a name that the hub cannot have."""
    import huggingface_hub

    config = huggingface_hub.try_to_load_from_cache(repository, "config.json", revision=revision)
    return Path(config) if isinstance(config, str) else None


def _hub_answers() -> bool:
    """Any answer will do. A thread asks, since looking up a host has no time-out."""
    import huggingface_hub

    answers = []

    def ask() -> None:
        with suppress(Exception):  # each version of the client has errors of its own
            answers.append(huggingface_hub.get_session().head(huggingface_hub.constants.ENDPOINT, timeout=PATIENCE_S))

    thread = threading.Thread(target=ask, daemon=True)
    thread.start()
    thread.join(PATIENCE_S)
    return bool(answers)
