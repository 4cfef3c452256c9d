"""A folder of things: DIR/LABEL/*.jpg, as people copy it from a phone, or as `export --things` writes it."""

import hashlib
import io
import logging
import re
import warnings
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated
from urllib.parse import unquote

import numpy as np
from PIL import Image, ImageOps
from pydantic import BaseModel, Field, ValidationError

from agent3d_ros.core.errors import InputError
from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.perception.labels import Label

log = logging.getLogger(__name__)
SUFFIXES = (".jpg", ".jpeg", ".png", ".webp", ".bmp", ".tif", ".tiff")
UNREAD_SUFFIXES = (".heic", ".heif", ".avif", ".dng")
LAYOUT = "Give a folder with one folder for each thing, such as things/power drill/1.jpg."
LONGEST_PX = 896
LEAST_PX = 16
MOST_NAME_BYTES = 255
_SYSTEM_NAMES = ("thumbs.db", "desktop.ini", "__macosx", "@eadir")
# Windows or Linux refuses these in a name, or hides it. The percent sign is among them, so that the way back is clear.
_UNSAFE = re.compile(
    r'[%<>:"/\\|?*]|^[.@]|^_(?=_)|\.$|^(?=(con|prn|aux|nul|com\d|lpt\d)(\.|$)|thumbs\.|desktop\.).', re.I
)
Share = Annotated[float, Field(ge=0, le=1)]


class PhotoNote(BaseModel):
    """What an exported photo says of its thing, in the JPEG's comment."""

    box: tuple[Share, Share, Share, Share] | None = None
    size_m: float = Field(default=0.0, ge=0, allow_inf_nan=False)


@dataclass(frozen=True)
class ThingPhoto:
    label: str
    path: Path
    checksum: str

    def read(self) -> tuple[Array, PhotoNote]:
        """Upright, in RGB, and no larger than the models need. What is transparent becomes grey."""
        with _opened(self.path) as image:
            note = PhotoNote()
            with suppress(ValidationError):  # a camera's own comment
                note = PhotoNote.model_validate_json(image.info.get("comment", ""))
            try:
                image.thumbnail((LONGEST_PX, LONGEST_PX))
                upright = ImageOps.exif_transpose(image).convert("RGBA")
            except (OSError, ValueError) as error:
                raise _unreadable(self.path, error) from error
        grey = Image.new("RGBA", upright.size, "grey")
        return np.array(Image.alpha_composite(grey, upright).convert("RGB")), note


def photos_in(folder: str | Path) -> list[ThingPhoto]:
    """Checks all that can be checked with no model."""
    folder = Path(folder).expanduser()
    if not folder.is_dir():
        raise InputError(f"{folder} is no folder of things. {LAYOUT}")
    entries = _visible(folder)
    if loose := [each for each in entries if each.is_file() and each.suffix.lower() in SUFFIXES + UNREAD_SUFFIXES]:
        raise InputError(f"{loose[0]} is in no thing's folder, so it has no label. {LAYOUT}")
    photos = [photo for each in entries if each.is_dir() for photo in _photos_of(each)]
    if not photos:
        raise InputError(f"{folder} holds no photos. {LAYOUT}")
    first: dict[str, ThingPhoto] = {}
    for photo in photos:
        other = first.setdefault(photo.checksum, photo)
        if other.label != photo.label:
            raise InputError(f"{other.path} and {photo.path} are the same photo. Keep it under one label.")
    return list(first.values())


def folder_name(label: str) -> str:
    """Safe on Linux, macOS and Windows. `photos_in` reads the label back from it."""
    name = _UNSAFE.sub(lambda found: f"%{ord(found[0]):02X}", label)
    if len(name.encode()) > MOST_NAME_BYTES:
        raise InputError(f"'{label}' is too long for a folder's name. Give the thing a shorter label.")
    return name


def noted_jpeg(rgb: Array, note: PhotoNote) -> bytes:
    content = io.BytesIO()
    Image.fromarray(rgb).save(content, "JPEG", quality=95, comment=note.model_dump_json())
    return content.getvalue()


def _photos_of(folder: Path) -> list[ThingPhoto]:
    entries = _visible(folder)
    files = [each for each in entries if each.is_file()]
    paths = [each for each in files if each.suffix.lower() in SUFFIXES]
    # A phone may keep a photo in two formats.
    stems = {each.stem for each in paths}
    if unread := [each for each in files if each.suffix.lower() in UNREAD_SUFFIXES and each.stem not in stems]:
        raise InputError(
            f"{unread[0]} is a {unread[0].suffix[1:].upper()} file, which cannot be read. Export it as a JPEG. "
            "An iPhone takes JPEGs with Settings > Camera > Formats > Most Compatible."
        )
    if not paths:
        raise InputError(f"{folder} holds no photos ({', '.join(SUFFIXES)}). {LAYOUT}")
    for inner in (each for each in entries if each.is_dir()):
        log.warning("%s is left out. A thing's photos lie directly in its own folder.", inner)
    try:
        label = Label(name=unquote(folder.name)).name
    except ValidationError:
        raise InputError(
            f"{folder} has no label for a name. Use up to 100 characters, with a letter or digit."
        ) from None
    return [ThingPhoto(label, path, _checked_sum(path)) for path in paths]


def _checked_sum(path: Path) -> str:
    with _opened(path) as image:
        if min(image.size) < max(LEAST_PX, max(image.size) / LEAST_PX):
            raise InputError(f"{path} is {image.width} × {image.height} pixels, which shows too little. Remove it.")
    return hashlib.sha256(path.read_bytes()).hexdigest()


def _visible(folder: Path) -> list[Path]:
    names = sorted(folder.iterdir())
    return [each for each in names if not each.name.startswith(".") and each.name.lower() not in _SYSTEM_NAMES]


def _opened(path: Path) -> Image.Image:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", Image.DecompressionBombWarning)  # a phone may have 108 million pixels
            return Image.open(path, formats=("JPEG", "PNG", "WEBP", "BMP", "TIFF"))
    except (OSError, ValueError, Image.DecompressionBombError) as error:
        raise _unreadable(path, error) from error


def _unreadable(path: Path, error: Exception) -> InputError:
    return InputError(f"{path} cannot be read as a photo ({error}). Export it again as a JPEG, or remove it.")
