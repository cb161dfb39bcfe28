"""
In:  the second dataset, the training and validation splits, and the runs.
Out: under results/<study>/: second_dataset/{images.csv,truth.json}, and
     evaluation/<model>/<seed>/second_dataset/predictions.json
"""

SECOND_PREDICTIONS = [LAYOUT.second_predictions(*run) for run in RUNS]

if STUDY.second_dataset:

    rule audit_second_dataset:
        input:
            audit=audited("train-images", "val-images"),
        output:
            truth=LAYOUT.second_dataset / "truth.json",
            images=LAYOUT.second_dataset / "images.csv",
            stamp=LAYOUT.digest("second_dataset"),
        log:
            LAYOUT.log("audit_second_dataset"),
        benchmark:
            LAYOUT.benchmark("audit_second_dataset")
        params:
            trigger=trigger(
                dataset=STUDY.second_dataset,
                audit=STUDY.audit,
                code=script_code("audit_second_dataset"),
            ),
        threads: CORES.real
        resources:
            mem_mb=4000,
        conda:
            CONDA
        script:
            "../scripts/audit_second_dataset.py"

    AUDITED += list(rules.audit_second_dataset.output)

    rule predict_second_dataset:
        input:
            run=LAYOUT.run_stamp("{model}", "{seed}"),
            truth=rules.audit_second_dataset.output.truth,
            audit=audited("train-images"),
        output:
            predictions=LAYOUT.second_predictions("{model}", "{seed}"),
        log:
            LAYOUT.log("predict_second_dataset/{model}-{seed}"),
        benchmark:
            LAYOUT.benchmark("predict_second_dataset/{model}-{seed}")
        params:
            trigger=trigger(
                evaluate=STUDY.evaluate.model_dump(include=PREDICTION_SETTINGS),
                code=script_code("predict_second_dataset"),
            ),
        threads: run_threads
        resources:
            mem_mb=2000,
            **run_resources(),
        conda:
            CONDA
        script:
            "../scripts/predict_second_dataset.py"
