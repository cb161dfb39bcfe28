"""One arm of the leak experiment."""

from rescueaudit.layout import Layout
from rescueaudit.study import Study
from rescueaudit.textfiles import write_json
from rescueaudit.training.run import read_record
from rescueaudit.workflow.running import predict_with
from rescueaudit.workflow.train import stored_run


def run_arm(study: Study, arm: str, seed: int, threads: int) -> None:
    """Train on one of the two training sets, and predict the experiment's test images."""
    folder, model = Layout(study.name).leak_cost, study.leak_model.name
    run, out = stored_run(study, model, seed, folder / f"{arm}.json", threads), folder / arm / str(seed)
    predict_with(study, model, run, folder / "test.json", threads, out / "predictions.json")
    write_json(out / "run.json", read_record(run))
