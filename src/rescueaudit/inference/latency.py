"""The batch-one benchmark: from a decoded image to boxes, for each model, engine and precision."""

import os
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from importlib.metadata import version
from itertools import accumulate
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np
import torch
from torch.profiler import ProfilerActivity, profile

from rescueaudit.datasets.modalities import read_inputs
from rescueaudit.errors import InputError
from rescueaudit.evaluation.timings import FORMAT_VERSION
from rescueaudit.inference import tensorrt_engine
from rescueaudit.inference.accuracy import Splits, average_precisions
from rescueaudit.inference.deploy import Model, precisions
from rescueaudit.inference.engine import ConversionError, Engine, Pixels
from rescueaudit.inference.finder import Finder, square_input
from rescueaudit.inference.images import read_audited
from rescueaudit.inference.openvino_engine import OpenVinoEngine
from rescueaudit.inference.quantise import calibration_squares, quantise
from rescueaudit.inference.torch_engine import TorchEngine
from rescueaudit.models.numerics import Numerics, describe_machine
from rescueaudit.settings.detect import DetectSettings
from rescueaudit.settings.latency import LatencySettings
from rescueaudit.settings.section import Inputs

"""Version 1 timed torch alone, and has neither `engine`, `ap` nor the stages."""
_STAGES = ("preprocess_ms", "network_ms", "nms_ms")
_PASSES_PER_TURN = 25
_MOST_DECODINGS = 25


class Variant(NamedTuple):
    engine: str
    precision: str
    model: str


def measure_latency(
    models: Mapping[str, Model], splits: Splits, settings: LatencySettings, device: str, threads: int
) -> dict[str, Any]:
    """Time each named model on the first validation image, and score it on all of them."""
    numerics = Numerics.resolve(device, "fp32", threads)
    numerics.apply()
    finders, skipped = _finders(models, splits, settings, numerics)
    record = splits.val.images[0]
    images = {name: read_audited(splits.root, record, model.card.inputs) for name, model in models.items()}
    timings = time_passes(
        {key: partial(_one_pass, finders[key], images[key.model]) for key in finders}, settings
    )
    decoding = {
        inputs: _decoding_ms(splits, inputs, min(settings.passes, _MOST_DECODINGS))
        for inputs in {model.card.inputs for model in models.values()}
    }
    scores: dict[Variant, float | None] = {}
    for name, model in models.items():
        scores |= average_precisions(
            {k: f for k, f in finders.items() if k.model == name}, splits, model.card
        )

    results = []
    for key, finder in finders.items():
        median, tail = np.percentile(timings[key].sum(axis=1), [50, 95]).tolist()
        engine, image = finder.engine, images[key.model]
        results.append(
            {
                **key._asdict(),
                "device": "cpu" if key.engine == "openvino" else numerics.device,
                "image_size": finder.image_size,
                "median_ms": median,
                "p95_ms": tail,
                "fps": 1000 / median,
                "decode_ms": decoding[models[key.model].card.inputs],
                **dict(zip(_STAGES, np.median(timings[key], axis=0).tolist(), strict=True)),
                "peak_memory_mb": (
                    _peak_bytes(finder, engine, image) / 2**20 if isinstance(engine, TorchEngine) else None
                ),
                "ap": scores[key],
            }
        )
    machine = describe_machine(numerics.device)
    if any(key.engine == "openvino" for key in finders):
        machine["openvino"] = version("openvino")
    if any(key.engine == "tensorrt" for key in finders):
        machine["tensorrt"] = tensorrt_engine.require_tensorrt().__version__
    return {
        "format_version": FORMAT_VERSION,
        "warmup": settings.warmup,
        "passes": settings.passes,
        "device": numerics.device,
        "threads": threads,
        "machine": machine,
        "image": {key: record[key] for key in ("file_name", "width", "height")},
        "results": results,
        "skipped": skipped,
    }


def time_passes(
    passes: Mapping[Variant, Callable[[], Sequence[float]]], settings: LatencySettings
) -> dict[Variant, np.ndarray]:
    """Each variant's milliseconds (passes, stages), from passes that return their stages' seconds.

    An engine's variants take turns pass by pass, so that a drift in the machine's speed favours none.
    The engines take longer turns, each opened by an untimed pass: one engine's threads keep spinning for
    a moment after its work, which would slow the other's.
    """
    teams = [
        [key for key in passes if key.engine == name] for name in dict.fromkeys(k.engine for k in passes)
    ]
    seconds: dict[Variant, list[Sequence[float]]] = {key: [] for key in passes}
    total = settings.warmup + settings.passes
    for done in range(0, total, _PASSES_PER_TURN):
        for team in teams:
            if len(teams) > 1:
                passes[team[-1]]()
            for key in team * min(_PASSES_PER_TURN, total - done):
                seconds[key].append(passes[key]())
    return {key: 1000 * np.array(stages[settings.warmup :]) for key, stages in seconds.items()}


def _one_pass(finder: Finder, image: Pixels) -> Sequence[float]:
    started = perf_counter()
    square = square_input(image, finder.image_size)
    prepared = perf_counter()
    (candidates,) = finder.engine.candidates([square], finder.threshold)  # on the host: the device is done
    inferred = perf_counter()
    finder.finish(candidates, (0, 0, image.shape[1], image.shape[0]))
    return prepared - started, inferred - prepared, perf_counter() - inferred


def _decoding_ms(splits: Splits, inputs: Inputs, passes: int) -> float:
    record = splits.val.images[0]
    partner = splits.root / record["partner"] if record.get("partner") else None
    seconds = []
    for _ in range(passes):
        started = perf_counter()
        read_inputs(inputs, splits.root / record["file_name"], partner)
        seconds.append(perf_counter() - started)
    return 1000 * float(np.median(seconds))


def _finders(
    models: Mapping[str, Model], splits: Splits, settings: LatencySettings, numerics: Numerics
) -> tuple[dict[Variant, Finder], list[str]]:
    """A finder for each variant, and a sentence for each network that an engine cannot run."""
    finders, skipped = {}, []
    for name, precision in _engines(settings, numerics.device):
        for title, model in models.items():
            engine: Engine
            try:
                if precision == "int8":
                    body, *branches = model.graphs(numerics.threads)
                    body = quantise(body, calibration_squares(splits, model.card), numerics.threads)
                    engine = OpenVinoEngine([body, *branches], precision, numerics.threads)
                else:
                    engine = model.engine(name, numerics.device, precision, numerics.threads)
            except ConversionError as error:
                skipped.append(f"{title} is not timed in {name}. {error}")
                continue
            whole = DetectSettings(tiling="never")
            finders[Variant(name, precision, title)] = Finder(
                engine, model.card.image_size, model.threshold, whole
            )
    return finders, list(dict.fromkeys(skipped))


def _engines(settings: LatencySettings, device: str) -> list[tuple[str, str]]:
    fast = ["openvino"] if device == "cpu" else ["tensorrt"] * tensorrt_engine.is_available()
    names = list(dict.fromkeys(["torch", *(settings.engines or fast)]))
    if "tensorrt" in names and device != "cuda":
        raise InputError("`latency.engines` names tensorrt, which needs CUDA. On a CPU, use openvino.")
    pairs = [(name, precision) for name in names for precision in precisions(name, device)]
    return pairs + [("openvino", "int8")] * settings.int8


def _peak_bytes(finder: Finder, engine: TorchEngine, image: Pixels) -> int:
    """The weights, and the most memory that tensors take on top of them during one pass."""
    weights = sum(tensor.nbytes for tensor in engine.network.state_dict().values())
    if engine.device == "cuda":
        torch.cuda.reset_peak_memory_stats()
        before = torch.cuda.memory_allocated()
        finder.find(image)
        return weights + torch.cuda.max_memory_allocated() - before
    os.environ.setdefault("KINETO_LOG_LEVEL", "6")  # or the profiler prints as it starts and stops
    with profile(activities=[ProfilerActivity.CPU], profile_memory=True) as trace:
        finder.find(image)
    events = trace.profiler.kineto_results.events()  # type: ignore[union-attr]
    changes = sorted((event.start_ns(), event.nbytes()) for event in events if event.name() == "[memory]")
    return weights + max(accumulate(change for _, change in changes))
