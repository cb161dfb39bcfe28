"""
In:  the training and validation splits, and the audit's pairs.
Out: results/<study>/leak_cost/: three image sets, and predictions after training with and without copies.
"""

from rescueaudit.audit.leak_cost import ARMS

LEAK_THREADS = CORES.training_threads(STUDY.leak_model, len(ARMS) * len(STUDY.seeds))


rule design_leak_cost:
    input:
        audit=audited("manifest", "train"),
    output:
        sets=[LAYOUT.leak_cost / f"{name}.json" for name in ("test", *ARMS)],
    log:
        LAYOUT.log("design_leak_cost"),
    params:
        trigger=trigger(
            seed=STUDY.leak_experiment.seed,
            code=script_code("design_leak_cost"),
        ),
    resources:
        mem_mb=2000,
    conda:
        CONDA
    script:
        "../scripts/design_leak_cost.py"


rule train_leak_arm:
    input:
        sets=rules.design_leak_cost.output.sets,
        audit=audited("val"),
    output:
        predictions=LAYOUT.leak_cost / "{arm}" / "{seed}" / "predictions.json",
        record=LAYOUT.leak_cost / "{arm}" / "{seed}" / "run.json",
    log:
        LAYOUT.log("train_leak_arm/{arm}-{seed}"),
    benchmark:
        LAYOUT.benchmark("train_leak_arm/{arm}-{seed}")
    wildcard_constraints:
        arm="|".join(ARMS),
    params:
        trigger=trigger(
            training=training_trigger(STUDY.leak_model),
            evaluate=STUDY.evaluate.model_dump(include=PREDICTION_SETTINGS),
            code=script_code("train_leak_arm", "rescueaudit.seal"),
        ),
    threads: LEAK_THREADS
    resources:
        mem_mb=training_memory_mb(STUDY.leak_model),
        **run_resources(STUDY.leak_model),
    conda:
        CONDA
    script:
        "../scripts/train_leak_arm.py"
