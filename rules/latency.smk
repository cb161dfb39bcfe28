"""
In:  each model's first seed, and the validation images; for INT8, the training images too.
Out: results/<study>/latency.json
"""


rule measure_latency:
    input:
        runs=[LAYOUT.run_stamp(model.name, STUDY.seeds[0]) for model in STUDY.networks],
        audit=audited("val", "val-images", *["train-images"] * STUDY.latency.int8),
    output:
        latency=LAYOUT.latency,
    log:
        LAYOUT.log("measure_latency"),
    benchmark:
        LAYOUT.benchmark("measure_latency")
    params:
        trigger=trigger(
            latency=STUDY.latency,
            evaluate=STUDY.evaluate.model_dump(include={"confidence", "nms_iou", "max_detections", "strata_size"}),
            models=[model.name for model in STUDY.networks],
            device=STUDY.train.device,
            code=script_code("measure_latency"),
        ),
    threads: CORES.real  # so that nothing else runs
    resources:
        mem_mb=2000,
        **CORES.gpu_resources(STUDY.train.device),
    conda:
        CONDA
    script:
        "../scripts/measure_latency.py"
