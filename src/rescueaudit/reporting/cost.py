"""The cost section: LMF-YOLO's Tables 7 and 8, and its Figure 6."""

from dataclasses import dataclass
from typing import Any

from matplotlib.figure import Figure

from rescueaudit.errors import InputError
from rescueaudit.evaluation.timings import read_timings
from rescueaudit.layout import Layout
from rescueaudit.reporting.bars import add_model_legend, draw_bars
from rescueaudit.reporting.provenance import training_provenance
from rescueaudit.reporting.seeds import number
from rescueaudit.reporting.table import Table
from rescueaudit.study import Study
from rescueaudit.training.run import read_record

_ENGINES = {"torch": "PyTorch", "openvino": "OpenVINO", "tensorrt": "TensorRT"}
_MEASURES = {
    "median_ms": "Median ms",
    "p95_ms": "P95 ms",
    "fps": "FPS",
    "peak_memory_mb": "Peak memory MB",
    "ap": "Validation AP",
    "decode_ms": "Decode ms",
    "preprocess_ms": "Resize ms",
    "network_ms": "Network ms",
    "nms_ms": "NMS ms",
}


@dataclass(frozen=True)
class CostResults:
    records: dict[str, dict[str, Any]]
    """Each model's first run, the baseline first."""
    latency: dict[str, Any]
    training: str

    @property
    def provenance(self) -> str:
        machine = self.latency["machine"]
        hardware = machine["gpu"] or f"{self.latency['threads']} threads of {machine['cpu']}"
        versions = ", ".join(f"{name} {machine[key]}" for key, name in _ENGINES.items() if key in machine)
        return f"{self.training} Timed on {hardware}, {versions}."


def read(study: Study, layout: Layout) -> CostResults:
    records = {model.name: read_record(layout.run(model.name, study.seeds[0])) for model in study.networks}
    latency = read_timings(layout.latency)
    timed = {result["model"]: result["image_size"] for result in latency["results"]}
    if timed != {name: record["identity"]["settings"]["image_size"] for name, record in records.items()}:
        raise InputError(f"{layout.latency} is of other models. Run the study to renew it.")
    return CostResults(records, latency, training_provenance(study, records))


def complexity_table(results: CostResults) -> Table:
    baseline, reference = next(iter(results.records.items()), ("the baseline", {}))
    rows = []
    for model, record in results.records.items():
        changes = "; ".join(
            f"{label} {record[key] / reference[key] - 1:+.2%}"
            for key, label in (
                ("parameters", "parameters"),
                ("gflops", "FLOPs"),
                ("checkpoint_bytes", "file"),
            )
        )
        sizes = [
            f"{record['parameters']:,}",
            f"{record['gflops']:.2f}",
            f"{record['checkpoint_bytes'] / 2**20:.3f}",
        ]
        rows.append([model, *sizes, "Reference" if model == baseline else changes])
    return Table(
        "Model complexity and checkpoint size",
        ["Model", "Parameters", "GFLOPs", "Checkpoint MB", f"Change from {baseline}"],
        rows,
        results.training,
        ["Parameters and GFLOPs are of the fused network at 640 px. Checkpoints hold fp32 weights."],
    )


def latency_table(results: CostResults) -> Table:
    """The paper's columns come first. A file of format version 1 has only those."""
    latency, timings = results.latency, results.latency["results"]
    measures = {key: title for key, title in _MEASURES.items() if all(key in timing for timing in timings)}
    rows = [
        [
            _ENGINES[timing["engine"]],
            timing["precision"].upper(),
            timing["model"],
            *(number(timing[key], 4 if key == "ap" else 2) for key in measures),
        ]
        for timing in timings
    ]
    notes = [
        "From a decoded validation image to boxes, at the training size: {warmup} warm-up and {passes} timed "
        "passes, with the models taking turns. Memory is that of PyTorch's tensors.".format(**latency)
    ]
    if image := latency.get("image"):
        notes.append(
            f"A pass is resizing, the network and NMS; decoding the {image['width']}×{image['height']} file "
            "comes on top. AP is that of the timed run and engine on the validation set."
        )
    if any(timing.get("device", latency["device"]) != latency["device"] for timing in timings):
        notes.append(f"OpenVINO ran on {latency['threads']} threads of {latency['machine']['cpu']}.")
    columns = ["Engine", "Precision", "Model", *measures.values()]
    return Table("Batch-one inference", columns, rows, results.provenance, notes + latency.get("skipped", []))


def latency_figure(results: CostResults) -> Figure:
    timings = {
        (timing["model"], f"{_ENGINES[timing['engine']]}\n{timing['precision'].upper()}"): timing
        for timing in results.latency["results"]
    }
    variants = list(dict.fromkeys(variant for _, variant in timings))
    figure = Figure(figsize=(7.5, 3.6 if len(timings) <= 16 else 6))
    if not timings:
        figure.text(0.5, 0.5, "No model was timed, since all are outside commands.", ha="center")
        return figure
    labels = {"median_ms": "Median latency (ms)", "fps": "Throughput (FPS)"}
    panels = figure.subplots(1, 2) if len(timings) <= 16 else figure.subplots(2, 1)
    for axes, (key, label) in zip(panels, labels.items(), strict=True):
        bars = {
            model: [[timings.get((model, variant), {}).get(key)] for variant in variants]
            for model in results.records
        }
        draw_bars(axes, variants, bars, digits=2)
        axes.set_ylabel(label)
    add_model_legend(figure, list(results.records))
    return figure


TABLES = {"lmf-table-7": complexity_table, "lmf-table-8": latency_table}
FIGURES = {"lmf-figure-6": latency_figure}
