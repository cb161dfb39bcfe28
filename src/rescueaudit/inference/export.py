"""A checkpoint as files for other runtimes: ONNX, OpenVINO or TensorRT."""

from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import onnx

from rescueaudit.atomic import write_bytes
from rescueaudit.datasets.modalities import CHANNELS
from rescueaudit.digests import file_digest
from rescueaudit.errors import InputError
from rescueaudit.inference.accuracy import Splits, average_precisions
from rescueaudit.inference.convert import to_onnx, to_tensorrt
from rescueaudit.inference.deploy import Model
from rescueaudit.inference.engine import Engine
from rescueaudit.inference.finder import Finder
from rescueaudit.inference.openvino_engine import OpenVinoEngine
from rescueaudit.inference.openvino_runtime import core, ov
from rescueaudit.inference.quantise import calibration_squares, quantise
from rescueaudit.inference.tensorrt_engine import TensorRtEngine, describe_target
from rescueaudit.textfiles import write_json

FORMAT_VERSION = 1
PRECISIONS = {"onnx": ("fp32", "int8"), "openvino": ("fp32", "int8"), "tensorrt": ("fp32", "fp16")}


def export_model(
    model: Model, kind: str, precision: str, out: Path, threads: int, splits: Splits | None = None
) -> dict[str, Any]:
    """Write the network and its description into `out`, and return the description.

    With `splits`, it holds the exported network's AP on validation, beside that of torch in fp32.
    """
    if precision not in PRECISIONS[kind]:
        raise InputError(f"{kind} is exported in {' or '.join(PRECISIONS[kind])}, not in {precision}.")
    if precision == "int8" and splits is None:
        raise InputError(
            "INT8 needs --study: it is calibrated on that study's training images, and its loss is "
            "measured on the validation images."
        )
    card, stem = model.card, f"model-{precision}"
    if splits:
        splits.require_classes(card.classes)
    record = {
        "format_version": FORMAT_VERSION,
        "format": kind,
        "precision": precision,
        "checkpoint_sha256": file_digest(model.checkpoint),
        **{key: value for key, value in asdict(card).items() if key != "definition"},
    }
    engine: Engine
    if kind == "tensorrt":
        record["built_for"] = describe_target()
        plan = to_tensorrt(model.network, card, precision)
        engine, files = TensorRtEngine(plan, precision), {f"{stem}.engine": plan}
    else:
        graph = to_onnx(model.network, card, threads)
        if splits and precision == "int8":
            graph = quantise(graph, calibration_squares(splits, card), threads)
        engine = OpenVinoEngine([graph], precision, threads)
        files = {f"{stem}.onnx": _described(graph, model)} if kind == "onnx" else _as_ir(graph, stem)
    if splits:
        engines = {"ap": engine, "reference_ap": model.engine("torch", "cpu", "fp32", threads)}
        finders = {key: Finder(each, card.image_size, model.threshold) for key, each in engines.items()}
        record["validation"] = {"images": len(splits.val.images), **average_precisions(finders, splits, card)}
    for name, content in files.items():
        write_bytes(out / name, content)
    record["files"] = [*files, f"{stem}.{kind}.json"]
    write_json(out / record["files"][-1], record)
    return record


def _described(graph: bytes, model: Model) -> bytes:
    """The graph with the properties that Ultralytics reads, and the search threshold."""
    proto, card = onnx.load_from_string(graph), model.card
    properties = {
        "task": "detect",
        "batch": 1,
        "stride": int(model.network.stride.max()),
        "imgsz": [card.image_size] * 2,
        "channels": CHANNELS[card.inputs],
        "names": dict(enumerate(card.classes)),
        "search_threshold": card.search_threshold,
    }
    onnx.helper.set_model_props(proto, {key: str(value) for key, value in properties.items()})
    return proto.SerializeToString()


def _as_ir(graph: bytes, stem: str) -> dict[str, bytes]:
    with TemporaryDirectory() as scratch:
        ov.save_model(core().read_model(graph), Path(scratch, f"{stem}.xml"), compress_to_fp16=False)
        return {name: Path(scratch, name).read_bytes() for name in (f"{stem}.xml", f"{stem}.bin")}
