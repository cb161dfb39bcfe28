import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path

CHECKOUT = Path(__file__).parents[2]


def test_the_wheel_runs_the_built_in_study_anywhere_and_the_model_learns(tmp_path):
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=CHECKOUT, check=True
    )
    zipfile.ZipFile(next(tmp_path.glob("*.whl"))).extractall(tmp_path / "site")
    one_run = ["--config", "models=[lmf-yolo]", "seeds=[17]", "train={threads: 1}"]
    done = subprocess.run(
        [Path(sys.executable).with_name("rescueaudit"), "run", "--", "evaluate", "--verbose", *one_run],
        cwd=tmp_path,
        env={**os.environ, "PYTHONPATH": str(tmp_path / "site")},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    assert str(tmp_path / "site/rescueaudit/workflow/files") in done.stderr + done.stdout
    metrics = json.loads((tmp_path / "results/demo/evaluation/lmf-yolo/17/test/metrics.json").read_text())
    assert metrics["all"]["ap50"] >= 0.5
    assert metrics["threshold_source"] == "validation"
    assert metrics["simulated"]
    assert "Simulated data" in (tmp_path / "results/demo/audit.html").read_text()
    summary = json.loads((tmp_path / "manifests/demo/manifest.json").read_text())
    assert {"exact", "phash", "features"} <= set(summary["counts"]["pairs"])
