"""A detector and an embedder that go by colour alone, to show the form of a plug-in. In this folder, run:

agent3d map demo -o map --detector plugins:RedThings
"""

import cv2
import numpy as np

COLORS = {"red": (200, 30, 30), "green": (30, 160, 30), "blue": (30, 30, 200), "white": (240, 240, 240)}


class RedThings:
    classes = ("red marker",)

    def detect(self, rgb):
        is_red = cv2.inRange(rgb, (120, 0, 0), (255, 70, 70))
        blobs = cv2.connectedComponentsWithStats(is_red)[2][1:]
        boxes = [(x, y, x + width, y + height) for x, y, width, height, area in blobs if area > 100]
        return boxes, ["red marker"] * len(boxes), [0.9] * len(boxes)


class MeanColor:
    def pictures(self, pictures):
        return [np.append(rgb.mean(axis=(0, 1)) - 128, 50) for rgb in pictures]

    def phrases(self, phrases):
        named = [next((COLORS[word] for word in phrase.split() if word in COLORS), (128,) * 3) for phrase in phrases]
        return self.pictures(np.reshape(named, (-1, 1, 1, 3)))
