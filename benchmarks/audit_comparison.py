"""The audit beside imagehash and cleanvision: copies found and time taken on one dataset.

    python benchmarks/audit_comparison.py DATASET REFERENCE.csv [--cleanvision-python PYTHON]

REFERENCE.csv has columns `a`, `b` (file names) and `inliers`. Pairs with 50 or more inliers are the
copies to find; the others count neither way. Each tool runs in a fresh process, and the median is shown.
"""

import argparse
import csv
import json
import statistics
import subprocess
import sys
import tempfile
from itertools import combinations
from pathlib import Path

from audit_timing import Cost, audit_command, run_timed

from rescueaudit.datasets.images import is_image_name

Pairs = set[frozenset[str]]

MIN_INLIERS = 50
PHASH_DISTANCE = 4

# Each reads a JSON list of files from its first argument, and writes JSON to its second.
IMAGEHASH = """
import json, sys, imagehash
from PIL import Image
hashes = [str(imagehash.phash(Image.open(file))) for file in json.load(open(sys.argv[1]))]
json.dump(hashes, open(sys.argv[2], "w"))
"""
CLEANVISION = """
import json, sys
from cleanvision import Imagelab
issues = ("exact_duplicates", "near_duplicates")
lab = Imagelab(filepaths=json.load(open(sys.argv[1])))
lab.find_issues({issue: {} for issue in issues})
json.dump([group for issue in issues for group in lab.info[issue]["sets"]], open(sys.argv[2], "w"))
"""


def pair(*files: str | Path) -> frozenset[str]:
    return frozenset(Path(file).name for file in files)


def run_peer(python: str, script: str, files: list[str]) -> tuple[Cost, list]:
    with tempfile.TemporaryDirectory() as folder:
        listing, result = Path(folder) / "files.json", Path(folder) / "result.json"
        listing.write_text(json.dumps(files))
        return run_timed([python, "-c", script, listing, result]), json.loads(result.read_text())


def run_imagehash(files: list[str]) -> tuple[Cost, Pairs]:
    """Only the hashing loop is timed, not the search for close hashes."""
    cost, hashes = run_peer(sys.executable, IMAGEHASH, files)
    codes = [(file, int(text, 16)) for file, text in zip(files, hashes, strict=True)]
    return cost, {
        pair(a, b) for (a, x), (b, y) in combinations(codes, 2) if (x ^ y).bit_count() <= PHASH_DISTANCE
    }


def run_cleanvision(python: str, files: list[str]) -> tuple[Cost, Pairs]:
    cost, groups = run_peer(python, CLEANVISION, files)
    return cost, {pair(a, b) for group in groups for a, b in combinations(group, 2)}


def run_audit(dataset: Path, out: Path) -> tuple[Cost, Pairs]:
    cost = run_timed(audit_command(dataset, out))
    with (out / "pairs.csv").open() as file:
        return cost, {pair(row["a"], row["b"]) for row in csv.DictReader(file) if row["kind"] != "sequence"}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("dataset", type=Path)
    parser.add_argument("reference", type=Path)
    parser.add_argument("--cleanvision-python", default=sys.executable, help="a Python that has cleanvision")
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    files = sorted(str(path) for path in arguments.dataset.rglob("*") if is_image_name(path))
    with arguments.reference.open() as file:
        listed = {pair(row["a"], row["b"]): int(row["inliers"]) for row in csv.DictReader(file)}
    copies = {names for names, inliers in listed.items() if inliers >= MIN_INLIERS}
    probe = subprocess.run([arguments.cleanvision_python, "-c", "import cleanvision"], capture_output=True)
    if probe.returncode:
        print("cleanvision is left out: install it, or give --cleanvision-python.", file=sys.stderr)

    runs: dict[str, list[tuple[Cost, Pairs]]] = {}
    for _ in range(arguments.repeats):
        runs.setdefault(f"imagehash pHash, distance {PHASH_DISTANCE}", []).append(run_imagehash(files))
        if not probe.returncode:
            runs.setdefault("cleanvision", []).append(run_cleanvision(arguments.cleanvision_python, files))
        with tempfile.TemporaryDirectory() as out:
            for method in ("`rescueaudit audit`, cold", "`rescueaudit audit`, repeated"):
                runs.setdefault(method, []).append(run_audit(arguments.dataset, Path(out)))

    print(f"| Method | Found, of {len(copies)} | Outside the list | Seconds | Relative | CPU seconds |")
    print("|---|--:|--:|--:|--:|--:|")
    baseline = None
    for method, results in runs.items():
        seconds = statistics.median(cost.seconds for cost, _ in results)
        cpu_seconds = statistics.median(cost.cpu_seconds for cost, _ in results)
        baseline, pairs = baseline or seconds, results[0][1]
        print(
            f"| {method} | {len(pairs & copies)} | {len(pairs - listed.keys())} | {seconds:.1f} "
            f"| {seconds / baseline:.2f}× | {cpu_seconds:.1f} |"
        )


if __name__ == "__main__":
    main()
