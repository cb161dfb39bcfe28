"""An engine as a function from an image of any size to boxes."""

from dataclasses import dataclass, field

import numpy as np

from rescueaudit.inference import letterbox
from rescueaudit.inference.engine import Engine, Pixels, Rows, suppress
from rescueaudit.inference.merging import merge
from rescueaudit.inference.tiling import View, plan_views
from rescueaudit.settings.detect import DetectSettings
from rescueaudit.settings.evaluation import EvaluateSettings


@dataclass(frozen=True)
class Finder:
    engine: Engine
    image_size: int
    threshold: float
    settings: DetectSettings = field(default_factory=DetectSettings)
    nms: EvaluateSettings = field(default_factory=EvaluateSettings)

    def find(self, image: Pixels) -> Rows:
        """The objects in an image (H, W, channels), in its pixels, the best first."""
        views = self.views(image)
        squares = (square_input(image[y1:y2, x1:x2], self.image_size) for x1, y1, x2, y2 in views)
        candidates = self.engine.candidates(squares, self.threshold)
        found = [self.finish(rows, view) for rows, view in zip(candidates, views, strict=True)]
        return merge(found, views, self.image_size) if len(views) > 1 else found[0]

    def views(self, image: Pixels) -> list[View]:
        return plan_views(image.shape[1], image.shape[0], self.image_size, self.settings)

    def finish(self, candidates: Rows, view: View) -> Rows:
        """The candidates of one view that survive NMS, in pixels of the image."""
        rows = suppress(candidates, self.nms.nms_iou, self.nms.max_detections)
        size = np.subtract(view[2:], view[:2])
        fitted = np.maximum(1, (size * (self.image_size / size.max())).round())
        corners = (rows[:, :4].reshape(-1, 2, 2) - (self.image_size - fitted) // 2) * size / fitted
        rows[:, :4] = (corners.clip(0, size) + view[:2]).reshape(-1, 4).round(3)
        rows[:, 4] = rows[:, 4].round(7)
        return rows[(rows[:, 2:4] > rows[:, :2]).all(axis=1)]  # others lay wholly on the padding


def square_input(pixels: Pixels, size: int) -> Pixels:
    """The network's input, made as in training."""
    fitted = letterbox.fit(pixels, size)
    if fitted.shape[0] == fitted.shape[1]:
        return np.ascontiguousarray(fitted)
    return letterbox.pad([fitted], size)[0]
