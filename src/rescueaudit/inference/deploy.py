"""Choosing and starting an engine for a checkpoint.

Imports are made where they are needed: torch takes seconds to load, and a cached network runs without it.
"""

import ctypes
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from rescueaudit.errors import InputError
from rescueaudit.hardware import usable_cores
from rescueaudit.inference.engine import ConversionError, Engine
from rescueaudit.inference.engine_cache import cached
from rescueaudit.models.card import ModelCard, read_card
from rescueaudit.settings.detect import DetectSettings

if TYPE_CHECKING:
    from rescueaudit.models.parts import DetectionModel

FALLBACK_THRESHOLD = 0.25
"""For a checkpoint that found nothing on validation, and so has no search threshold."""
_DEVICES = {"openvino": "cpu", "tensorrt": "cuda"}


@dataclass
class Model:
    """A checkpoint, and the engines that can run it. `module` is the file of a user's own architecture."""

    checkpoint: Path
    module: Path | None = None
    use_cache: bool = True
    _conversions: dict[str, list[bytes]] = field(default_factory=dict, init=False, repr=False)

    @cached_property
    def card(self) -> ModelCard:
        return read_card(self.checkpoint)

    @cached_property
    def network(self) -> "DetectionModel":
        from rescueaudit.models.checkpoint import load_checkpoint

        return load_checkpoint(self.checkpoint, self.module)[0]

    @property
    def threshold(self) -> float:
        return FALLBACK_THRESHOLD if self.card.search_threshold is None else self.card.search_threshold

    def engine(self, name: str, device: str, precision: str, threads: int) -> Engine:
        if name == "openvino":
            from rescueaudit.inference.openvino_engine import OpenVinoEngine

            return OpenVinoEngine(self.graphs(threads), precision, threads)

        from rescueaudit.inference import tensorrt_engine, torch_engine
        from rescueaudit.models.numerics import Numerics

        Numerics.resolve(device, precision, threads).apply()
        if name == "torch":
            return torch_engine.TorchEngine(self.network, device, precision)

        from rescueaudit.inference.convert import to_tensorrt

        target = f"{tensorrt_engine.describe_target()} in {precision}"
        (plan,) = self._converted(target, lambda: [to_tensorrt(self.network, self.card, precision)])
        return tensorrt_engine.TensorRtEngine(plan, precision)

    def graphs(self, threads: int) -> list[bytes]:
        """The network as OpenVINO runs it."""

        def convert() -> list[bytes]:
            from rescueaudit.inference.convert import to_openvino

            return to_openvino(self.network, self.card, threads)

        return self._converted("OpenVINO", convert)

    def _converted(self, target: str, convert: Callable[[], list[bytes]]) -> list[bytes]:
        if target not in self._conversions:
            # A user's module may import code that no key could cover.
            keep = self.use_cache and self.module is None
            self._conversions[target] = cached(self.checkpoint, target, convert) if keep else convert()
        return self._conversions[target]


def precisions(engine: str, device: str) -> list[str]:
    """The precisions that an engine runs natively on this machine's device, fp32 first."""
    if engine == "openvino":
        from rescueaudit.inference.openvino_runtime import has_bf16

        return ["fp32", *["bf16"] * has_bf16()]
    if device == "cuda":
        return ["fp32", "fp16"]
    from rescueaudit.models.numerics import has_native_bf16

    return ["fp32", *["bf16"] * has_native_bf16(device)]


def engine_device(engine: str, device: str) -> str:
    """Replace `auto` by the device that suits the engine, and refuse one that does not."""
    if needed := _DEVICES.get(engine):
        if device not in ("auto", needed):
            raise InputError(f"The engine {engine} needs the device {needed}, and the device is {device}.")
        return needed
    return ("cuda" if _has_cuda() else "cpu") if device == "auto" else device


def open_engine(model: Model, settings: DetectSettings) -> Engine:
    """The engine that `settings` ask for. The choice depends on the machine, never on the cache's state."""
    threads = min(settings.threads or usable_cores(), usable_cores())
    device, name = engine_device(settings.engine, settings.device), settings.engine
    if name == "auto":
        name = "openvino" if device == "cpu" else "torch"
    precision: str = settings.precision
    offered = precisions(name, device)
    if precision == "auto":
        precision = offered[-1] if name == "openvino" else "fp32"
    elif precision not in offered:
        raise InputError(f"Here, {name} has no native {precision}. Use {' or '.join(offered)}.")
    try:
        return model.engine(name, device, precision, threads)
    except ConversionError as error:
        if settings.engine != "auto":
            raise
        print(f"{error} It runs in torch instead, which is slower.", file=sys.stderr)
        return open_engine(model, settings.model_copy(update={"engine": "torch"}))


def _has_cuda() -> bool:
    try:
        ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return False
    import torch

    return torch.cuda.is_available()
