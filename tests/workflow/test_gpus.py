"""With a stand-in for nvidia-smi. No test here touches a GPU."""

import os
import subprocess
import sys
from contextlib import ExitStack

import pytest

from rescueaudit.workflow.gpus import VISIBLE, own_gpu, visible_gpus
from rescueaudit.workflow.job import job

HOLDER = """
import sys
from rescueaudit.workflow.gpus import own_gpu
with own_gpu(int(sys.argv[1])):
    sys.stdin.read()
"""


@pytest.fixture
def driver(monkeypatch, tmp_path):
    """Sets what nvidia-smi prints, and its exit code."""
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv(VISIBLE, "")  # so that what a test sets is undone
    monkeypatch.delenv(VISIBLE)

    def answer(text="GPU-aa1, 81559\nGPU-ab2, [N/A]", code=0):
        (tmp_path / "nvidia-smi").write_text(f"#!/bin/sh\necho '{text}'\nexit {code}\n")
        (tmp_path / "nvidia-smi").chmod(0o755)

    answer()
    return answer


@pytest.mark.parametrize(
    ("allowed", "found"),
    [
        (None, [("GPU-aa1", 81559), ("GPU-ab2", 0)]),
        ("", []),
        ("1", [("1", 0)]),
        ("GPU-aa, 1", [("GPU-aa", 81559), ("1", 0)]),
        ("0,-1,1", [("0", 81559)]),
        ("GPU-a", []),
        ("MIG-c3", [("MIG-c3", 0)]),
    ],
)
def test_only_allowed_devices_are_used(driver, monkeypatch, allowed, found):
    if allowed is not None:
        monkeypatch.setenv(VISIBLE, allowed)
    assert [(gpu.name, gpu.memory_mb) for gpu in visible_gpus()] == found


def test_a_broken_driver_means_no_gpu_and_hides_none(driver):
    driver("NVIDIA-SMI has failed", 9)
    with own_gpu(1):
        assert not visible_gpus()
        assert VISIBLE not in os.environ


def test_jobs_spread_then_share_and_a_kill_frees_the_device(driver):
    with ExitStack() as stack:

        def start(slots):
            command = [sys.executable, "-u", "-c", HOLDER, str(slots)]
            process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
            stack.enter_context(process)
            stack.callback(process.kill)
            return process, process.stdout.readline()

        (_, first), (lone, second), (_, third), (whole, fourth) = map(start, (1, 1, 2, 4))
        assert ["GPU-aa1" in first, "GPU-ab2" in second, "GPU-aa1" in third] == [True] * 3
        assert "Waiting" in fourth
        lone.kill()
        assert "GPU-ab2" in whole.stdout.readline()
        assert "GPU-aa1" in start(1)[1]
        assert "Waiting" in start(1)[1]


def test_a_job_sees_one_device(driver, tmp_path):
    with job({"name": "s", "dataset": {"path": "/d"}}, str(tmp_path / "log"), {"gpu_slots": 4}):
        assert os.environ[VISIBLE] == "GPU-aa1"
    assert "GPU-aa1" in (tmp_path / "log").read_text()


@pytest.mark.parametrize(("granted", "seen"), [(None, ""), ("3", "3")])
def test_a_slurm_job_sees_only_what_it_was_granted(driver, monkeypatch, granted, seen):
    monkeypatch.setenv("SLURM_JOB_ID", "7")
    if granted:
        monkeypatch.setenv(VISIBLE, granted)
    with own_gpu(0):
        assert os.environ[VISIBLE] == seen
