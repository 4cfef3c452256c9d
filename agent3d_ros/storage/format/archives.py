"""Arrays in zip archives, as NumPy's .npz, with a bound on what one may unpack to."""

import io
import zipfile
from collections.abc import Collection, Mapping
from pathlib import Path

import numpy as np

from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.limits import MAX_EXPANSION, unpacked_limit


def packed(arrays: Mapping[str, Array], raw: Collection[str] = ()) -> bytes:
    """With light compression, but none for the arrays that `raw` names. The same arrays give the same bytes."""
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, array in arrays.items():
            member = zipfile.ZipInfo(f"{name}.npy") if name in raw else f"{name}.npy"
            with archive.open(member, "w", force_zip64=True) as entry:
                np.lib.format.write_array(entry, np.ascontiguousarray(array), allow_pickle=False)
    return content.getvalue()


def unpacked(content: bytes) -> dict[str, Array]:
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        if sum(entry.file_size for entry in archive.infolist()) > unpacked_limit(len(content)):
            raise ValueError(f"an archive unpacks to more than {MAX_EXPANSION} times its size")
    with np.load(io.BytesIO(content), allow_pickle=False) as arrays:
        return dict(arrays)


def zipped(folder: Path) -> bytes:
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for path in sorted(folder.rglob("*")):
            archive.write(path, path.relative_to(folder))
    return content.getvalue()
