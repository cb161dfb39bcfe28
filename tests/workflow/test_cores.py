import pytest

from rescueaudit.settings.training import TrainSettings
from rescueaudit.workflow.cores import Cores


@pytest.mark.parametrize(
    ("granted", "real", "runs", "threads", "at_once"),
    [(8, 2, 6, 1, 2), (8, 2, 1, 2, 1), (8, 64, 2, 4, 2), (8, 4, 6, 1, 4), (1, 8, 6, 1, 1)],
)
def test_jobs_share_the_cores_that_exist(monkeypatch, granted, real, runs, threads, at_once):
    monkeypatch.setattr("rescueaudit.workflow.cores.usable_cores", lambda: real)
    cores = Cores(granted)
    assert cores.training_threads(TrainSettings(image_size=64, device="cpu"), runs) == threads
    assert granted // cores.claim(threads) == at_once
