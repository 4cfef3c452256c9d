"""Decompression with a ceiling: a few kilobytes of a damaged bag can unpack to more than a machine has."""

import bz2
import io
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

import lz4.frame
import zstandard
from rosbags.rosbag1.reader import decompressors
from rosbags.rosbag2.storage_mcap import DECOMPRESSORS

from agent3d_ros.core.errors import Agent3DError, InputError
from agent3d_ros.core.limits import MAX_CHUNK_BYTES, MAX_EXPANSION, unpacked_limit

_BLOCK_BYTES = 1 << 22


def _zstd(packed: BinaryIO) -> Any:
    return zstandard.ZstdDecompressor().stream_reader(packed, read_across_frames=True)


_READERS: dict[str, Callable[[Any], Any]] = {"zstd": _zstd, "lz4": lz4.frame.open, "bz2": bz2.open}


def unpack(compression: str, data: bytes, declared_size: int = 0) -> bytes:
    """A chunk or a message. rosbags passes a declared size, which may be as damaged as the rest, and is not used."""
    if compression in ("", "none"):
        return data
    blocks: list[bytes] = []
    size = 0
    reader = _READERS[compression](io.BytesIO(data))
    while block := reader.read(_BLOCK_BYTES):
        size += len(block)
        if size > MAX_CHUNK_BYTES:
            raise ValueError(f"a part of it unpacks to more than the limit of {MAX_CHUNK_BYTES / 1e6:g} MB")
        blocks.append(block)
    return b"".join(blocks)


def limit_rosbags() -> None:
    """rosbags has no setting for this, and looks its decompressors up in these tables."""
    decompressors.update({name: partial(unpack, name) for name in ("lz4", "bz2")})
    DECOMPRESSORS.update({name: partial(unpack, name) for name in ("lz4", "zstd")})


def unpack_file(file: Path, target: Path) -> None:
    """What came before a ZstdError is left in `target`."""
    left = unpacked_limit(file.stat().st_size)
    with file.open("rb") as packed:
        try:
            with target.open("wb") as plain:
                reader = _zstd(packed)
                while block := reader.read(1 << 16):
                    left -= len(block)
                    if left < 0:
                        raise InputError(
                            f"{file} unpacks to more than {MAX_EXPANSION} times its size, which is the limit. "
                            "If that is right, unpack it with zstd -d and map the result."
                        )
                    plain.write(block)
        except OSError as error:
            raise Agent3DError(
                f"Cannot unpack {file.name} into {target.parent}: {error.strerror}. Set TMPDIR to a folder with room."
            ) from error
