import numpy as np
import pytest
import torch

from rescueaudit.inference.detector import Detector
from rescueaudit.models.network import build_network
from rescueaudit.settings.evaluation import EvaluateSettings


def find_red(batch):
    """In place of a network: the box of the red pixels, and a box in the input's corner."""
    ys, xs = torch.nonzero((batch[0, 0] > 0.5) & (batch[0, 2] < 0.4), as_tuple=True)
    x1, y1, x2, y2 = xs.min(), ys.min(), xs.max() + 1, ys.max() + 1
    boxes = [[(x1 + x2) / 2, (y1 + y2) / 2, x2 - x1, y2 - y1, 0.9], [2, 2, 4, 4, 0.8]]
    return torch.tensor([boxes]).transpose(1, 2), None


@pytest.mark.parametrize("shape", [(300, 640), (641, 333), (100, 160)])
def test_boxes_return_in_the_pixels_of_the_original_image(shape):
    detector = Detector(build_network("yolo11n", 1), 320, EvaluateSettings(), "cpu")
    detector.network = find_red
    image = np.zeros((*shape, 3), dtype=np.uint8)
    image[20:80, 40:140, 0] = 255
    (row,) = detector.detect(image)  # the box on the padding is gone
    np.testing.assert_allclose(row, [40, 20, 100, 60, 0.9, 0], atol=1.1)
