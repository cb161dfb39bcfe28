"""The batch-one benchmark: from a decoded image to boxes, with resizing and NMS."""

import os
from collections.abc import Mapping
from itertools import accumulate
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch.profiler import ProfilerActivity, profile

from rescueaudit.inference.detector import Detector
from rescueaudit.models.checkpoint import load_checkpoint
from rescueaudit.models.numerics import DTYPES, Numerics, describe_machine, has_native_bf16
from rescueaudit.settings.evaluation import EvaluateSettings, LatencySettings

FORMAT_VERSION = 1


def measure_latency(
    checkpoints: Mapping[str, Path],
    image: NDArray[np.uint8],
    settings: LatencySettings,
    device: str,
    threads: int,
) -> dict[str, Any]:
    """Time each named checkpoint in fp32, and in the device's native half precision if it has one.

    The models take turns, pass by pass, so that a drift in the machine's speed favours none.
    """
    numerics = Numerics.resolve(device, "fp32", threads)
    numerics.apply()
    device = numerics.device
    half = ["fp16"] if device == "cuda" else ["bf16"] * has_native_bf16(device)
    detectors = {
        (precision, name): _deployed(path, device, precision)
        for precision in ("fp32", *half)
        for name, path in checkpoints.items()
    }
    seconds = np.empty((settings.warmup + settings.passes, len(detectors)))
    for row in seconds:
        for column, detector in enumerate(detectors.values()):
            started = perf_counter()
            detector.detect(image)  # returns on the host, so the device has finished
            row[column] = perf_counter() - started
    medians, tails = np.percentile(1000 * seconds[settings.warmup :], [50, 95], axis=0).tolist()
    return {
        "format_version": FORMAT_VERSION,
        **settings.model_dump(),
        "device": device,
        "threads": threads,
        "machine": describe_machine(device),
        "results": [
            {
                "precision": precision,
                "model": name,
                "image_size": detector.image_size,
                "median_ms": median,
                "p95_ms": tail,
                "fps": 1000 / median,
                "peak_memory_mb": _peak_bytes(detector, image) / 2**20,
            }
            for ((precision, name), detector), median, tail in zip(
                detectors.items(), medians, tails, strict=True
            )
        ],
    }


def _deployed(checkpoint: Path, device: str, precision: str) -> Detector:
    """The detector as it would be used, at its search threshold."""
    network, card = load_checkpoint(checkpoint)
    threshold = {} if card.search_threshold is None else {"confidence": card.search_threshold}
    return Detector(
        network, card.image_size, EvaluateSettings.model_validate(threshold), device, DTYPES[precision]
    )


def _peak_bytes(detector: Detector, image: NDArray[np.uint8]) -> int:
    """The weights, and the most memory that tensors take on top of them during one pass."""
    weights = sum(tensor.nbytes for tensor in detector.network.state_dict().values())
    if detector.device == "cuda":
        torch.cuda.reset_peak_memory_stats()
        before = torch.cuda.memory_allocated()
        detector.detect(image)
        return weights + torch.cuda.max_memory_allocated() - before
    os.environ.setdefault("KINETO_LOG_LEVEL", "6")  # or the profiler prints as it starts and stops
    with profile(activities=[ProfilerActivity.CPU], profile_memory=True) as trace:
        detector.detect(image)
    events = trace.profiler.kineto_results.events()  # type: ignore[union-attr]
    changes = sorted((event.start_ns(), event.nbytes()) for event in events if event.name() == "[memory]")
    return weights + max(accumulate(change for _, change in changes))
