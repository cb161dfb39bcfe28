import numpy as np
import pytest
import torch

from rescueaudit.inference.detector import Detector
from rescueaudit.inference.latency import measure_latency
from rescueaudit.models.checkpoint import ModelCard, save_checkpoint
from rescueaudit.models.network import build_network
from rescueaudit.settings.evaluation import EvaluateSettings, LatencySettings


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


def test_latency_times_the_passes_after_the_warm_up(tmp_path, monkeypatch):
    path = tmp_path / "a.safetensors"
    save_checkpoint(path, build_network("yolo11n", 1).state_dict(), ModelCard("yolo11n", ["person"], 64, 0.3))
    monkeypatch.setattr("rescueaudit.inference.latency.has_native_bf16", lambda _: True)
    durations = [9, 9, 0.010, 0.005, 0.030, 0.005, 0.020, 0.005]  # fp32 and bf16 take turns
    clock = iter([moment for duration in durations for moment in (0, duration)])
    monkeypatch.setattr("rescueaudit.inference.latency.perf_counter", lambda: next(clock))
    image = np.zeros((48, 80, 3), dtype=np.uint8)
    record = measure_latency({"m": path}, image, LatencySettings(warmup=1, passes=3), "cpu", 1)
    full, half = record["results"]
    assert [full[key] for key in ("median_ms", "p95_ms", "fps")] == pytest.approx([20, 29, 50])
    assert (half["precision"], half["median_ms"]) == ("bf16", 5)
    assert full["peak_memory_mb"] > 2_582_347 * 4 / 2**20 > half["peak_memory_mb"]
    assert record["machine"]["cpu"]
