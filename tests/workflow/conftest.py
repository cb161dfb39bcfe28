import os
import re
import shutil
import subprocess
import sys
from collections import Counter
from contextlib import contextmanager
from pathlib import Path

import pytest
import yaml

from rescueaudit.settings.dataset import SceneSettings
from rescueaudit.simulation.scenes import render_dataset
from rescueaudit.study import merge

CHECKOUT = Path(__file__).parents[2]
SMALL_STUDY = {
    "name": "small",
    "dataset": {"path": "my images"},
    "split": {"candidates": 200},
    "models": ["yolo11n", "lmf-yolo"],
    "seeds": [1],
    "train": {"epochs": 1, "image_size": 64, "weights": "none", "device": "cpu"},
    "latency": {"warmup": 1, "passes": 3, "engines": ["torch"]},
    "locate": {"simulate": {"flights": 2}},
}


class Project:
    """A user's folder with a small study. With `own_code`, a copy of the checkout runs it, to be edited."""

    def __init__(self, folder, own_code=False):
        self.folder, self.code = folder / "my study é", folder / "the code" if own_code else CHECKOUT
        self.results, self.dataset = self.folder / "results/small", self.folder / "my images"
        if own_code:
            for name in ("src", "rules", "scripts", "profiles", "studies", "envs"):
                shutil.copytree(CHECKOUT / name, self.code / name, ignore=shutil.ignore_patterns("data"))
            for name in ("Snakefile", "config.yaml"):
                shutil.copy2(CHECKOUT / name, self.code)
        render_dataset(SceneSettings(scenes=30, size=128), self.dataset)

    def start(self, *arguments, **changes):
        """Start `rescueaudit` as a process group, with the small study and `changes` in study.yaml."""
        (self.folder / "study.yaml").write_text(yaml.safe_dump(merge(SMALL_STUDY, changes)))
        return subprocess.Popen(
            [Path(sys.executable).with_name("rescueaudit"), *arguments],
            cwd=self.folder,
            env={**os.environ, "PYTHONPATH": str(self.code / "src")},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            start_new_session=True,
        )

    def command(self, *arguments, **changes):
        process = self.start(*arguments, **changes)
        output, _ = process.communicate()
        return subprocess.CompletedProcess(process.args, process.returncode, output)

    def jobs(self, *arguments, **changes):
        """How often each rule ran or, under --dry-run, would run. Target rules are left out."""
        done = self.command("run", "study.yaml", "--", *arguments, **changes)
        assert done.returncode == 0, done.stdout
        return Counter(re.findall(r"^(?:local)?(?:rule|checkpoint) (\w+_\w+):", done.stdout, re.MULTILINE))

    @contextmanager
    def edited(self, module, change):
        assert self.code != CHECKOUT
        path = self.code / "src/rescueaudit" / module
        original = path.read_text()
        assert change(original) != original
        path.write_text(change(original))
        try:
            yield
        finally:
            path.write_text(original)

    def state(self, *patterns):
        """The content and date of the matching files."""
        paths = [path for pattern in patterns for path in self.folder.glob(pattern) if path.is_file()]
        assert paths
        return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in paths}


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


@pytest.fixture
def twin(tmp_path):
    """A second project with the same images."""
    return Project(tmp_path / "twin")


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    """A project that has run to the end. Tests leave it up to date."""
    project = Project(tmp_path_factory.mktemp("finished"), own_code=True)
    project.first_jobs = project.jobs()
    return project
