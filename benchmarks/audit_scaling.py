"""Time and peak memory of a cold `rescueaudit audit` as the number of images grows.

    python benchmarks/audit_scaling.py [--sizes 10000 100000] [--side 128]

The images are seeded textures. One in twenty is a cropped, mirrored copy of the one before it.
"""

import argparse
import csv
import tempfile
from pathlib import Path

import cv2
import numpy as np
from audit_timing import audit_command, run_timed

COPY_EVERY = 20


def name(index: int) -> str:
    """Unlike a counter, these names make no filename family."""
    return f"{index}-0"


def generate(root: Path, count: int, side: int) -> None:
    """A YOLO dataset of `count` images."""
    random = np.random.default_rng(0)
    (root / "images").mkdir(parents=True)
    (root / "labels").mkdir()
    image = np.empty((side, side), np.float32)
    for index in range(count):
        if index % COPY_EVERY == 1:
            image = image[side // 10 : -side // 10, side // 5 :][:, ::-1]
        else:
            layers = (random.standard_normal((side // cell,) * 2, np.float32) for cell in (3, 7, 16))
            image = sum(cv2.resize(layer, (side, side), interpolation=cv2.INTER_CUBIC) for layer in layers)
        cv2.imwrite(
            str(root / "images" / f"{name(index)}.jpg"), (128 + 28 * image).clip(0, 255).astype(np.uint8)
        )
        (root / "labels" / f"{name(index)}.txt").write_text("0 0.5 0.5 0.1 0.2\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--sizes", type=int, nargs="+", default=[10_000, 100_000])
    parser.add_argument("--side", type=int, default=128, help="of each image, in pixels")
    arguments = parser.parse_args()
    print("| Images | Seconds | Growth | CPU seconds | Peak memory, GB | Copies found | Other links |")
    print("|--:|--:|--:|--:|--:|--:|--:|")
    first = None
    for count in arguments.sizes:
        with tempfile.TemporaryDirectory() as folder:
            root, out = Path(folder) / "dataset", Path(folder) / "audit"
            generate(root, count, arguments.side)
            cost = run_timed(audit_command(root, out))
            with (out / "pairs.csv").open() as file:
                pairs = {frozenset(Path(row[end]).stem for end in "ab") for row in csv.DictReader(file)}
        planted = {frozenset((name(index - 1), name(index))) for index in range(1, count, COPY_EVERY)}
        first = first or cost.seconds
        print(
            f"| {count:,} | {cost.seconds:.1f} | {cost.seconds / first:.1f}× | {cost.cpu_seconds:.1f} "
            f"| {cost.peak_bytes / 1e9:.2f} | {len(pairs & planted):,} of {len(planted):,} "
            f"| {len(pairs - planted):,} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
