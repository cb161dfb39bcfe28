"""
In:  the training and validation splits.
Out: results/<study>/runs/<model>/<seed>/, a link into the store of runs.

Only a stamp is declared, so Snakemake never deletes a run.
"""

from rescueaudit.workflow.cores import training_memory_mb
from rescueaudit.workflow.triggers import training_trigger

TRAINED = [LAYOUT.run_stamp(model, seed) for model, seed in RUNS]


rule train_model:
    input:
        audit=audited("train", "val"),
    output:
        stamp=LAYOUT.run_stamp("{model}", "{seed}"),
    log:
        LAYOUT.log("train_model/{model}-{seed}"),
    benchmark:
        LAYOUT.benchmark("train_model/{model}-{seed}")
    params:
        trigger=lambda wildcards: training_trigger(STUDY.model(wildcards.model)),
    threads: run_threads
    resources:
        mem_mb=lambda wildcards: training_memory_mb(STUDY.model(wildcards.model)),
        **run_resources(),
    conda:
        CONDA
    script:
        "../scripts/train_model.py"
