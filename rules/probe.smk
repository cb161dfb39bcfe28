"""
In:  trained networks, and the validation and test splits.
Out: under results/<study>/: fusion-weights.json for LMF-YOLO; for RGB-IR networks, activations/ and
     evaluation/<model>/<seed>/test/robustness.json
"""

from rescueaudit.reporting.afc_rows import activation_rows

FUSION_RUNS = [(model.name, seed) for model in STUDY.family("lmf_yolo") for seed in STUDY.seeds]
DEGRADED = [LAYOUT.robustness(model.name, seed) for model in STUDY.fusing_networks for seed in STUDY.seeds]
TEST_SCORINGS += DEGRADED
ACTIVATIONS = [
    LAYOUT.activations / f"{name}.{suffix}" for name in activation_rows(STUDY) for suffix in ("png", "pdf")
]


rule read_fusion_weights:
    input:
        runs=[LAYOUT.run_stamp(*run) for run in FUSION_RUNS],
        audit=audited("train"),
    output:
        weights=LAYOUT.fusion_weights,
    log:
        LAYOUT.log("read_fusion_weights"),
    params:
        trigger=trigger(runs=FUSION_RUNS, code=script_code("read_fusion_weights")),
    resources:
        mem_mb=2000,
    conda:
        CONDA
    script:
        "../scripts/read_fusion_weights.py"


rule score_degraded:
    input:
        run=LAYOUT.run_stamp("{model}", "{seed}"),
        audit=audited("test"),
    output:
        scores=LAYOUT.robustness("{model}", "{seed}"),
    log:
        LAYOUT.log("score_degraded/{model}-{seed}"),
    benchmark:
        LAYOUT.benchmark("score_degraded/{model}-{seed}")
    params:
        trigger=trigger(
            robustness=STUDY.robustness,
            evaluate=STUDY.evaluate.model_dump(include=PREDICTION_SETTINGS),
            code=script_code("score_degraded", "rescueaudit.seal"),
        ),
    threads: run_threads
    resources:
        mem_mb=2000,
        **run_resources(),
    conda:
        CONDA
    script:
        "../scripts/score_degraded.py"


if ACTIVATIONS:

    rule draw_activations:
        input:
            runs=TRAINED,
            audit=audited("val"),
        output:
            figures=ACTIVATIONS,
        log:
            LAYOUT.log("draw_activations"),
        params:
            trigger=trigger(rows=activation_rows(STUDY), seeds=STUDY.seeds, code=script_code("draw_activations")),
        resources:
            mem_mb=2000,
        conda:
            CONDA
        script:
            "../scripts/draw_activations.py"
