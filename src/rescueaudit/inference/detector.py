"""A network as a function from images to boxes."""

import math
from collections.abc import Callable, Sequence

import numpy as np
import torch
from numpy.typing import NDArray

from rescueaudit.evaluation.boxes import Detections, Truth
from rescueaudit.inference import letterbox
from rescueaudit.models.network import fused
from rescueaudit.models.parts import DetectionModel, non_max_suppression
from rescueaudit.settings.evaluation import EvaluateSettings

_BATCH = 8


def network_input(pixels: torch.Tensor, device: str, dtype: torch.dtype = torch.float32) -> torch.Tensor:
    """RGB bytes (N, H, W, 3) as (N, 3, H, W) in [0, 1], which leaves them channels-last in memory."""
    return pixels.to(device, non_blocking=True).permute(0, 3, 1, 2).to(dtype).div_(255)


class Detector:
    """Runs a fused copy of `network`."""

    def __init__(
        self,
        network: DetectionModel,
        image_size: int,
        settings: EvaluateSettings,
        device: str,
        dtype: torch.dtype = torch.float32,
    ) -> None:
        self.network = fused(network).to(device, dtype).to(memory_format=torch.channels_last)
        self.image_size, self.settings, self.device, self.dtype = image_size, settings, device, dtype

    def detect(self, image: NDArray[np.uint8]) -> NDArray[np.float64]:
        """Rows of x, y, width, height, score and class index for one RGB image, in its pixels."""
        height, width = image.shape[:2]
        return self._detect_fitted([letterbox.fit(image, self.image_size)], [(width, height)])[0]

    def detect_all(self, truth: Truth, load: Callable[[int], NDArray[np.uint8]]) -> Detections:
        """Detections on each image of `truth`. `load(index)` gives it fitted to the input size."""
        found = []
        for start in range(0, len(truth.images), _BATCH):
            records = truth.images[start : start + _BATCH]
            images = [load(start + offset) for offset in range(len(records))]
            found += self._detect_fitted(images, [(record["width"], record["height"]) for record in records])
        rows = np.concatenate(found)
        image = np.repeat(np.arange(len(found)), [len(boxes) for boxes in found])
        return Detections(image, rows[:, 5].astype(np.int64), rows[:, :4], rows[:, 4])

    @torch.inference_mode()
    def _detect_fitted(
        self, images: Sequence[NDArray[np.uint8]], sizes: Sequence[tuple[int, int]]
    ) -> list[NDArray[np.float64]]:
        pixels = torch.from_numpy(letterbox.pad(images, self.image_size))
        candidates, _ = self.network(network_input(pixels, self.device, self.dtype))
        kept = non_max_suppression(
            candidates.float(),
            conf_thres=self.settings.confidence,
            iou_thres=self.settings.nms_iou,
            multi_label=True,
            max_det=self.settings.max_detections,
            max_time_img=math.inf,  # or a busy machine leaves images empty
        )
        results = []
        for tensor, image, size in zip(kept, images, sizes, strict=True):
            rows = tensor.cpu().numpy().astype(np.float64)
            corners = rows[:, :4].reshape(-1, 2, 2) - letterbox.corner(image, self.image_size)
            corners = (corners * size / image.shape[1::-1]).clip(0, size)
            rows[:, :2], rows[:, 2:4] = corners[:, 0], corners[:, 1] - corners[:, 0]
            rows[:, :4], rows[:, 4] = rows[:, :4].round(3), rows[:, 4].round(7)
            results.append(rows[(rows[:, 2:4] > 0).all(axis=1)])  # others lay wholly on the padding
        return results
