"""RVL, the run-length and variable-length code for 16-bit depth (Wilson, 2017)."""

import numpy as np

from agent3d_ros.core.geometry.camera import Array


def decode_rvl(data: bytes, pixels: int) -> Array:
    """The numbers run: zeros to skip, a count, then that many zigzag-coded steps from the last depth; and again."""
    numbers = _numbers(data)
    runs = []  # lengths, of zeros and of depths in turn
    heads = []  # where those lengths stand in `numbers`
    at = done = 0
    while done < pixels:
        if at + 2 > len(numbers):
            raise ValueError("the RVL data ends early")
        zeros, count = numbers[at : at + 2].tolist()
        runs += [zeros, count]
        heads += [at, at + 1]
        at += 2 + count
        done += zeros + count
    if done != pixels or at > len(numbers):
        raise ValueError("the RVL data does not fit the picture's size")
    steps = np.delete(numbers[:at], heads)
    depth = np.zeros(pixels, np.uint16)
    depth[np.repeat(np.arange(len(runs)) % 2 == 1, runs)] = np.cumsum((steps >> 1) ^ -(steps & 1)) & 0xFFFF
    return depth


def _numbers(data: bytes) -> Array:
    """Nibbles fill 32-bit words from the top. Each holds three bits of a number, lowest first, and a 'more' bit."""
    octets = np.frombuffer(data, np.uint8, len(data) // 4 * 4).reshape(-1, 4)[:, ::-1].ravel()
    nibbles = np.stack([octets >> 4, octets & 15], axis=1).ravel()
    ends = np.flatnonzero(nibbles < 8)
    lengths = np.diff(ends, prepend=-1)
    if lengths.max(initial=0) > 11:
        raise ValueError("the RVL data holds a number of more than 32 bits")
    numbers = nibbles[ends].astype(np.int64)
    for back in range(1, lengths.max(initial=0)):
        longer = np.flatnonzero(lengths > back)
        numbers[longer] = numbers[longer] << 3 | nibbles[ends[longer] - back] & 7
    return numbers
