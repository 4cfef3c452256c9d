"""The picture that a VLM names regions on: each has an outline and a tag of one colour, and no tag hides another."""

from dataclasses import dataclass

import cv2
import numpy as np

from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.geometry.pictures import BLACK, WHITE, depth_within, window_of

COLORS = np.array(
    [
        *[(255, 40, 40), (30, 220, 60), (40, 110, 255), (255, 225, 0), (255, 50, 255), (0, 230, 230)],
        *[(255, 140, 0), (150, 70, 255), (190, 255, 110), (255, 170, 200), (0, 140, 110), (255, 255, 255)],
    ],
    np.uint8,
)
_FONT = cv2.FONT_HERSHEY_SIMPLEX
TAG_SHARE = 0.2  # of a region. A tag that would hide more stands beside it, with a line to it.
CRUMB_SHARE = 0.1  # of a region's largest piece. Smaller ones are not outlined.
GRID_PX = 4  # tags are placed on a grid this coarse
NEIGHBOUR_PX = 41


@dataclass(frozen=True, eq=False)
class MarkedPicture:
    """`tags` has each mark's left, top, right and bottom in pixels, and `anchors` a pixel of its region."""

    picture: Array
    tags: Array
    anchors: Array


def draw_set_of_mark(color: Array, marks: Array, long_side_px: int) -> MarkedPicture:
    """`marks` numbers the regions from 0, with -1 for the rest. The tags count from 1."""
    scale = long_side_px / max(color.shape[:2])
    picture = cv2.resize(
        color, None, fx=scale, fy=scale, interpolation=cv2.INTER_CUBIC if scale > 1 else cv2.INTER_AREA
    )
    is_large, count = long_side_px > 900, marks.max() + 1
    masks = [_smooth(marks == number, picture.shape[1::-1]) for number in range(count)]
    font_scale, thickness = (0.7, 2) if is_large else (0.45, 1)
    sizes = [
        np.add(cv2.getTextSize(str(number + 1), _FONT, font_scale, thickness)[0], (6, 7)) for number in range(count)
    ]
    tags, anchors = _places(masks, sizes)
    colors = COLORS[_coloring(masks)]
    for mask, ink in zip(masks, colors.tolist(), strict=True):
        # Inside the region, so that two neighbours both show theirs.
        box = window_of(mask)
        inner = cv2.erode(mask[box], np.ones((2 * thickness + 1,) * 2, np.uint8), borderValue=0)
        picture[box][np.nonzero(mask[box] > inner)] = ink
    for tag, anchor, ink in zip(tags, anchors.tolist(), colors.tolist(), strict=True):
        if not ((tag[:2] <= anchor) & (anchor <= tag[2:])).all():
            for line, width in ((BLACK, thickness + 2), (ink, thickness)):
                cv2.line(picture, ((tag[:2] + tag[2:]) // 2).tolist(), anchor, line, width, cv2.LINE_AA)
    for number, ((left, top, right, bottom), ink) in enumerate(zip(tags.tolist(), colors.tolist(), strict=True), 1):
        cv2.rectangle(picture, (left, top), (right - 1, bottom - 1), ink, -1)
        cv2.rectangle(picture, (left, top), (right - 1, bottom - 1), BLACK, 1)
        text = BLACK if np.dot(ink, (0.3, 0.59, 0.11)) > 125 else WHITE
        cv2.putText(picture, str(number), (left + 3, bottom - 4), _FONT, font_scale, text, thickness, cv2.LINE_AA)
    return MarkedPicture(picture, tags, anchors)


def _smooth(mask: Array, size: tuple[int, ...]) -> Array:
    """Without its crumbs, its pixels' steps and its depth's holes, which would pass for edges of the thing."""
    closed = cv2.morphologyEx(mask.astype(np.uint8), cv2.MORPH_CLOSE, np.ones((3, 3), np.uint8))
    _, piece, stats, _ = cv2.connectedComponentsWithStats(closed)
    areas = np.append(0, stats[1:, cv2.CC_STAT_AREA])
    closed = (areas >= CRUMB_SHARE * areas.max())[piece]
    blurred = cv2.resize(cv2.GaussianBlur(closed.astype(np.float32), (0, 0), 0.9), size, interpolation=cv2.INTER_LINEAR)
    return (blurred >= min(0.5, 0.8 * blurred.max())).view(np.uint8)


def _deepest(mask: Array) -> tuple[int, int]:
    """The column and the row of the pixel that is farthest from its outline."""
    rows, columns = window_of(mask)
    x, y = cv2.minMaxLoc(depth_within(mask[rows, columns]))[3]
    return columns.start + x, rows.start + y


def _on_grid(mask: Array) -> Array:
    """The share of each cell that it fills."""
    size = mask.shape[1] // GRID_PX, mask.shape[0] // GRID_PX
    return cv2.resize(mask * np.uint8(GRID_PX**2), size, interpolation=cv2.INTER_AREA) / np.float32(GRID_PX**2)


def _places(masks: list[Array], sizes: list[Array]) -> tuple[Array, Array]:
    """The smallest regions choose first, since they have the least room."""
    coarse = [_on_grid(mask) for mask in masks]
    hidden = np.sum([mask / max(mask.sum(), 1e-6) for mask in coarse], axis=0)  # the share of a region in each cell
    taken, rows, columns = np.zeros_like(hidden), *np.indices(hidden.shape, np.float32, sparse=True)
    tags, anchors = np.zeros((len(masks), 4), int), np.zeros((len(masks), 2), int)
    for number in np.argsort([mask.sum() for mask in coarse], kind="stable").tolist():
        anchors[number] = x, y = _deepest(masks[number])
        cells = (np.ceil(sizes[number] / GRID_PX).astype(int) + 1).tolist()

        def under(values: Array, cells: list[int] = cells) -> Array:
            """For a tag with its top left corner in each cell."""
            return cv2.boxFilter(values, -1, cells, anchor=(0, 0), normalize=False, borderType=cv2.BORDER_CONSTANT)

        gap = np.hypot(columns + cells[0] / 2 - x / GRID_PX, rows + cells[1] / 2 - y / GRID_PX) / cells[1]
        outside, hides = 1 - under(coarse[number]) / (cells[0] * cells[1]), under(hidden)
        cost = gap + 3 * outside + 5 * hides + 40 * np.maximum(hides - TAG_SHARE, 0)
        is_free = (under(taken) < 0.5) & (columns <= hidden.shape[1] - cells[0]) & (rows <= hidden.shape[0] - cells[1])
        row, column = divmod(int(np.where(is_free, cost, 1e9).argmin()), hidden.shape[1])
        taken[row : row + cells[1], column : column + cells[0]] = 1
        corner = GRID_PX * np.array([column, row]) + GRID_PX // 2
        tags[number] = *corner, *(corner + sizes[number])
        if outside[row, column] < 0.25 and masks[number][tuple((middle := corner + sizes[number] // 2)[::-1])]:
            anchors[number] = middle
    return tags, anchors


def _coloring(masks: list[Array]) -> list[int]:
    """Each takes the colour that its neighbours, and then all others, use least."""
    small = np.array([mask[::8, ::8] for mask in masks])
    around = np.array([cv2.dilate(mask, np.ones((NEIGHBOUR_PX // 4,) * 2, np.uint8)) for mask in small], np.float32)
    is_near = around.reshape(len(masks), -1) @ small.reshape(len(masks), -1).T.astype(np.float32) > 0
    chosen: list[int] = []
    for near in is_near:
        chosen.append(int(np.bincount(np.array(chosen, int), 1 + 100 * near[: len(chosen)], len(COLORS)).argmin()))
    return chosen
