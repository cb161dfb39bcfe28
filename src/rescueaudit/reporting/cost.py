"""The cost section: LMF-YOLO's Tables 7 and 8, and its Figure 6."""

from dataclasses import dataclass
from typing import Any

from matplotlib.figure import Figure

from rescueaudit.errors import InputError
from rescueaudit.layout import Layout
from rescueaudit.reporting.bars import add_model_legend, draw_bars
from rescueaudit.reporting.provenance import training_provenance
from rescueaudit.reporting.table import Table
from rescueaudit.study import Study
from rescueaudit.textfiles import read_json
from rescueaudit.training.run import read_record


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
        return f"{self.training} Timed on {hardware}, PyTorch {machine['torch']}."


def read(study: Study, layout: Layout) -> CostResults:
    records = {model.name: read_record(layout.run(model.name, study.seeds[0])) for model in study.models}
    latency = read_json(layout.latency)
    timed = {result["model"]: result["image_size"] for result in latency["results"]}
    if timed != {name: record["identity"]["settings"]["image_size"] for name, record in records.items()}:
        raise InputError(f"{layout.latency} is of other models. Run the study to renew it.")
    return CostResults(records, latency, training_provenance(study, records))


def complexity_table(results: CostResults) -> Table:
    (baseline, reference), *_ = results.records.items()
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
    measures = {
        "median_ms": "Median ms",
        "p95_ms": "P95 ms",
        "fps": "FPS",
        "peak_memory_mb": "Peak memory MB",
    }
    rows = [
        [result["precision"].upper(), result["model"], *(f"{result[key]:.2f}" for key in measures)]
        for result in results.latency["results"]
    ]
    note = (
        "From a decoded validation image to boxes, at the training size: {warmup} warm-up and {passes} timed "
        "passes, with the models taking turns. Memory is that of the tensors."
    ).format(**results.latency)
    return Table(
        "Batch-one inference", ["Precision", "Model", *measures.values()], rows, results.provenance, [note]
    )


def latency_figure(results: CostResults) -> Figure:
    timings = {
        (result["model"], result["precision"].upper()): result for result in results.latency["results"]
    }
    precisions = list(dict.fromkeys(precision for _, precision in timings))
    figure = Figure(figsize=(7.5, 3.6))
    labels = {"median_ms": "Median latency (ms)", "fps": "Throughput (FPS)"}
    for axes, (key, label) in zip(figure.subplots(1, 2), labels.items(), strict=True):
        bars = {
            model: [[timings[model, precision][key]] for precision in precisions] for model in results.records
        }
        draw_bars(axes, precisions, bars, digits=2)
        axes.set_ylabel(label)
    add_model_legend(figure, list(results.records))
    return figure


TABLES = {"lmf-table-7": complexity_table, "lmf-table-8": latency_table}
FIGURES = {"lmf-figure-6": latency_figure}
