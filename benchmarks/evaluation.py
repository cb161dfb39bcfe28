"""Time COCO scoring from files, beside the peers that are installed, and check that the AP agrees.

python benchmarks/evaluation.py [--images 1000] [--repeats 3]
"""

import argparse
import contextlib
import importlib
import importlib.util
import io
import json
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np

from rescueaudit.evaluation.scoring import match_files, summarise
from rescueaudit.settings.evaluation import EvaluateSettings

PEERS = {
    "pycocotools": ("pycocotools.coco", "pycocotools.cocoeval", "COCOeval"),
    "faster-coco-eval": ("faster_coco_eval", "faster_coco_eval", "COCOeval_faster"),
    "hotcoco": ("hotcoco", "hotcoco", "COCOeval"),
}


def write_case(folder: Path, images: int) -> tuple[Path, Path]:
    """Five people and 100 detections per image, of which 15 lie near a person."""
    rng = np.random.default_rng(0)

    def boxes(count: int) -> np.ndarray:
        return np.hstack([rng.uniform(0, 540, (count, 2)), rng.uniform(8, 100, (count, 2))])

    labels, results = [], []
    for image in range(1, images + 1):
        people, common = boxes(5), {"image_id": image, "category_id": 1}
        for box in people.tolist():
            labels.append(
                {"id": len(labels) + 1, **common, "bbox": box, "area": box[2] * box[3], "iscrowd": 0}
            )
        found = np.vstack([np.abs(np.tile(people, (3, 1)) + rng.normal(0, 3, (15, 4))), boxes(85)]).round(3)
        scores = np.append(rng.uniform(0.2, 1, 15), rng.uniform(0, 0.5, 85))
        results += [
            {**common, "bbox": b, "score": s} for b, s in zip(found.tolist(), scores.tolist(), strict=True)
        ]
    records = [{"id": i, "file_name": f"{i}.jpg", "width": 640, "height": 640} for i in range(1, images + 1)]
    truth = {
        "info": {},
        "images": records,
        "annotations": labels,
        "categories": [{"id": 1, "name": "person"}],
    }
    (folder / "truth.json").write_text(json.dumps(truth))
    (folder / "predictions.json").write_text(json.dumps(results))
    return folder / "truth.json", folder / "predictions.json"


def ours(truth: Path, predictions: Path) -> float:
    settings = EvaluateSettings()
    return summarise(match_files(truth, predictions, settings), settings)["all"]["ap"]


def peer(name: str, truth: Path, predictions: Path) -> float:
    reader, scorer, evaluator = PEERS[name]
    with contextlib.redirect_stdout(io.StringIO()):
        labels = importlib.import_module(reader).COCO(str(truth))
        run = getattr(importlib.import_module(scorer), evaluator)(
            labels, labels.loadRes(str(predictions)), "bbox"
        )
        run.evaluate()
        run.accumulate()
    return float(np.asarray(run.eval["precision"])[..., 0, -1].mean())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--images", type=int, default=1000)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    installed = [name for name in PEERS if importlib.util.find_spec(name.replace("-", "_"))]
    tools = {"rescueaudit": ours, **{name: partial(peer, name) for name in installed}}
    seconds, ap = {name: [] for name in tools}, {}
    with tempfile.TemporaryDirectory() as folder:
        files = write_case(Path(folder), options.images)
        for _ in range(options.repeats):
            for name, score in tools.items():
                started = time.perf_counter()
                ap[name] = score(*files)
                seconds[name].append(time.perf_counter() - started)
    print("| Tool | Seconds | Times ours | AP |\n|---|---:|---:|---:|")
    for name, times in seconds.items():
        print(
            f"| {name} | {min(times):.2f} | {min(times) / min(seconds['rescueaudit']):.1f} | {ap[name]:.9f} |"
        )


if __name__ == "__main__":
    main()
