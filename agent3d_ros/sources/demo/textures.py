"""Drawn textures. The grey ones tile, and take their colour from the part that wears them."""

from functools import cache

import cv2
import numpy as np
from scipy.ndimage import gaussian_filter

from agent3d_ros.core.geometry.camera import Array

SIDE = 256


def _noise(blur: tuple[float, float], seed: int = 0) -> Array:
    noise = gaussian_filter(np.random.default_rng(seed).normal(size=(SIDE, SIDE)), blur, mode="wrap")
    return noise / noise.std()


def _grey(values: Array) -> Array:
    return np.repeat((values.clip(0, 1) * 255).astype(np.uint8)[..., None], 3, axis=2)


def _gradient(top: tuple[int, int, int], bottom: tuple[int, int, int]) -> Array:
    return np.linspace(top, bottom, SIDE)[:, None].repeat(SIDE, axis=1).astype(np.uint8)


@cache
def wood() -> Array:
    return _grey(0.88 + 0.04 * _noise((1.5, 30)) + 0.015 * _noise((0.7, 6), 1))


@cache
def planks() -> Array:
    rng = np.random.default_rng(2)
    shade = 0.86 + 0.035 * _noise((1.2, 25))
    for top in range(0, SIDE, SIDE // 8):
        shade[top : top + SIDE // 8] += rng.uniform(-0.07, 0.07)
        shade[top] -= 0.18
        shade[top : top + SIDE // 8, rng.integers(SIDE)] -= 0.18
    return _grey(shade)


@cache
def tiles() -> Array:
    shade = 0.95 + 0.012 * _noise((6, 6))
    for line in (0, 1, 2):
        shade[line :: SIDE // 4] = shade[:, line :: SIDE // 4] = 0.78
    return _grey(shade)


@cache
def fabric() -> Array:
    return _grey(0.92 + 0.02 * _noise((1, 1)) + 0.015 * _noise((14, 14), 3))


@cache
def keys() -> Array:
    picture = np.full((56, 176, 3), 25, np.uint8)
    for row in range(5):
        for column in range(17):
            picture[4 + row * 10 : 12 + row * 10, 4 + column * 10 : 12 + column * 10] = 85
    picture[44:52, 44:112] = 85
    return picture


@cache
def desktop() -> Array:
    picture = _gradient((20, 70, 150), (60, 160, 210))
    picture[40:200, 50:220] = 240
    picture[40:56, 50:220] = (60, 60, 70)
    picture[240:] = 30
    for row in range(70, 190, 14):
        picture[row : row + 4, 62 : 140 + row * 7 % 65] = 130
    return picture


def landscape(rng: np.random.Generator, sunset: bool) -> Array:
    picture = _gradient((70, 60, 130), (255, 190, 70)) if sunset else _gradient((120, 175, 240), (240, 246, 255))
    cv2.circle(picture, (int(rng.integers(50, 200)), 85), 20 if sunset else 0, (255, 235, 170), -1, cv2.LINE_AA)
    dusk = ((130, 80, 120), (75, 55, 100), (35, 40, 65))
    day = ((160, 190, 200), (115, 160, 120), (75, 125, 70))
    for i, color in enumerate(dusk if sunset else day):
        ridge = 135 + 35 * i + 12 * _noise((1, 14 - 4 * i), int(rng.integers(1000)))[0]
        picture[np.arange(SIDE)[:, None] > ridge] = color
    return picture


def rug(rng: np.random.Generator) -> Array:
    palette = rng.permutation([(150, 50, 45), (225, 205, 170), (45, 70, 105), (195, 150, 80)])
    y, x = np.abs(np.indices((SIDE, SIDE)) - SIDE / 2 + 0.5).astype(int)
    edge = np.maximum(x, y)
    is_diamond = np.abs(x % 40 - 20) + np.abs(y % 40 - 20) < 9
    pattern = np.where(edge > 100, edge // 7 % 3 + 1, is_diamond.astype(int))
    return (palette[pattern] * (fabric() / 255)).astype(np.uint8)
