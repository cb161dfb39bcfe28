"""
In:  each model's first seed, and one validation image.
Out: results/<study>/latency.json
"""


rule measure_latency:
    input:
        runs=[LAYOUT.run_stamp(model.name, STUDY.seeds[0]) for model in STUDY.models],
        audit=audited("val-images"),
    output:
        latency=LAYOUT.latency,
    log:
        LAYOUT.log("measure_latency"),
    benchmark:
        LAYOUT.benchmark("measure_latency")
    params:
        trigger=trigger(
            latency=STUDY.latency,
            models=[model.name for model in STUDY.models],
            device=STUDY.train.device,
            code=script_code("measure_latency"),
        ),
    threads: CORES.granted  # so that nothing else runs
    resources:
        mem_mb=2000,
        real_threads=CORES.real,
    script:
        "../scripts/measure_latency.py"
