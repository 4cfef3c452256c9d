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
FRAGMENT_SHARE = 0.1  # of a region's largest connected component. Smaller ones are not outlined.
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
    filtering = cv2.INTER_CUBIC if scale > 1 else cv2.INTER_AREA
    picture = cv2.resize(color, None, fx=scale, fy=scale, interpolation=filtering)
    masks = [_smooth(marks == mark, picture.shape[1::-1]) for mark in range(marks.max() + 1)]
    font_scale, thickness = (0.7, 2) if long_side_px > 900 else (0.45, 1)
    text_sizes = [cv2.getTextSize(str(mark + 1), _FONT, font_scale, thickness)[0] for mark in range(len(masks))]
    tags, anchors = _places(masks, np.add(text_sizes, (6, 7)))
    colors = COLORS[_coloring(masks)].tolist()
    for mask, ink in zip(masks, colors, strict=True):
        # Inside the region, so that two neighbours both show theirs.
        box = window_of(mask)
        inner = cv2.erode(mask[box], np.ones((2 * thickness + 1,) * 2, np.uint8), borderValue=0)
        picture[box][np.nonzero(mask[box] > inner)] = ink
    for tag, anchor, ink in zip(tags, anchors.tolist(), colors, strict=True):
        if not ((tag[:2] <= anchor) & (anchor <= tag[2:])).all():
            for line, width in ((BLACK, thickness + 2), (ink, thickness)):
                cv2.line(picture, ((tag[:2] + tag[2:]) // 2).tolist(), anchor, line, width, cv2.LINE_AA)
    for number, ((left, top, right, bottom), ink) in enumerate(zip(tags.tolist(), colors, strict=True), 1):
        cv2.rectangle(picture, (left, top), (right - 1, bottom - 1), ink, -1)
        cv2.rectangle(picture, (left, top), (right - 1, bottom - 1), BLACK, 1)
        text = BLACK if np.dot(ink, (0.3, 0.59, 0.11)) > 125 else WHITE
        cv2.putText(picture, str(number), (left + 3, bottom - 4), _FONT, font_scale, text, thickness, cv2.LINE_AA)
    return MarkedPicture(picture, tags, anchors)


def _smooth(mask: Array, size: tuple[int, ...]) -> Array:
    """Without fragments, pixel steps and holes in the depth, which would look like edges of the thing."""
    closed = cv2.morphologyEx(mask.astype(np.uint8), cv2.MORPH_CLOSE, np.ones((3, 3), np.uint8))
    _, component, stats, _ = cv2.connectedComponentsWithStats(closed)
    areas = np.append(0, stats[1:, cv2.CC_STAT_AREA])
    closed = (areas >= FRAGMENT_SHARE * areas.max())[component]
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


def _places(masks: list[Array], sizes: Array) -> tuple[Array, Array]:
    """The tags and the anchors. The smallest regions choose first, since they have the least room."""
    coarse = [_on_grid(mask) for mask in masks]
    shares = np.sum([mask / max(mask.sum(), 1e-6) for mask in coarse], axis=0)  # of a region, in each cell
    taken = np.zeros_like(shares)
    rows, columns = np.indices(shares.shape, np.float32, sparse=True)
    tags = np.zeros((len(masks), 4), int)
    anchors = np.zeros((len(masks), 2), int)
    for mark in np.argsort([mask.sum() for mask in coarse], kind="stable").tolist():
        x, y = _deepest(masks[mark])
        width, height = (np.ceil(sizes[mark] / GRID_PX).astype(int) + 1).tolist()  # in cells
        gap = np.hypot(columns + width / 2 - x / GRID_PX, rows + height / 2 - y / GRID_PX) / height
        outside = 1 - _sums_under(coarse[mark], width, height) / (width * height)
        hidden = _sums_under(shares, width, height)
        cost = gap + 3 * outside + 5 * hidden + 40 * np.maximum(hidden - TAG_SHARE, 0)
        fits = (columns <= shares.shape[1] - width) & (rows <= shares.shape[0] - height)
        is_free = fits & (_sums_under(taken, width, height) < 0.5)
        row, column = divmod(int(np.where(is_free, cost, 1e9).argmin()), shares.shape[1])
        taken[row : row + height, column : column + width] = 1
        corner = GRID_PX * np.array([column, row]) + GRID_PX // 2
        tags[mark] = [*corner, *(corner + sizes[mark])]
        middle = corner + sizes[mark] // 2
        is_on_region = outside[row, column] < 0.25 and masks[mark][middle[1], middle[0]]
        anchors[mark] = middle if is_on_region else (x, y)
    return tags, anchors


def _sums_under(values: Array, width: int, height: int) -> Array:
    """For a tag with its top left corner in each cell."""
    return cv2.boxFilter(values, -1, (width, height), anchor=(0, 0), normalize=False, borderType=cv2.BORDER_CONSTANT)


def _coloring(masks: list[Array]) -> list[int]:
    """Each takes the colour that its neighbours, and then all others, use least."""
    small = np.array([mask[::8, ::8] for mask in masks])
    around = np.array([cv2.dilate(mask, np.ones((NEIGHBOUR_PX // 4,) * 2, np.uint8)) for mask in small], np.float32)
    is_near = around.reshape(len(masks), -1) @ small.reshape(len(masks), -1).T.astype(np.float32) > 0
    chosen: list[int] = []
    for near in is_near:
        uses = np.bincount(np.array(chosen, int), weights=1 + 100 * near[: len(chosen)], minlength=len(COLORS))
        chosen.append(int(uses.argmin()))
    return chosen
