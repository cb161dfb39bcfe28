"""
In:  a run, and the validation and test splits.
Out: results/<study>/evaluation/<model>/<seed>/<split>/{predictions,metrics}.json

Each job on the test split first enters its use in the lock and the ledger; see seal.smk.
"""

from rescueaudit.evaluation.runs import PREDICTION_SETTINGS, SCORED_SPLITS


EVALUATED = evaluation_files("metrics.json", RUNS)
TEST_SCORINGS = list(EVALUATED)  # a rule that scores on the test set adds its outputs


rule predict_split:
    input:
        run=LAYOUT.run_stamp("{model}", "{seed}"),
        audit=audited("{split}-images"),
    output:
        predictions=LAYOUT.evaluation("{model}", "{seed}", "{split}") / "predictions.json",
        source=LAYOUT.evaluation("{model}", "{seed}", "{split}") / "source.json",
    log:
        LAYOUT.log("predict_split/{model}-{seed}-{split}"),
    benchmark:
        LAYOUT.benchmark("predict_split/{model}-{seed}-{split}")
    params:
        trigger=trigger(
            evaluate=STUDY.evaluate.model_dump(include=PREDICTION_SETTINGS),
            code=script_code("predict_split", "rescueaudit.seal"),
        ),
    threads: run_threads
    resources:
        mem_mb=2000,
        **run_resources(),
    conda:
        CONDA
    script:
        "../scripts/predict_split.py"


rule evaluate_run:
    input:
        predictions=evaluation_files("predictions.json", [("{model}", "{seed}")]),
        audit=audited(*SCORED_SPLITS),
    output:
        metrics=evaluation_files("metrics.json", [("{model}", "{seed}")]),
    log:
        LAYOUT.log("evaluate_run/{model}-{seed}"),
    params:
        trigger=trigger(
            evaluate=STUDY.evaluate,
            simulated=bool(STUDY.dataset.simulate),
            code=script_code("evaluate_run", "rescueaudit.seal"),
        ),
    resources:
        mem_mb=2000,
    conda:
        CONDA
    script:
        "../scripts/evaluate_run.py"
