"""
In:  the run of the study's first RGB model and first seed.
Out: results/<study>/rendered/: photos of simulated flights, the detector's boxes in them, every
     localization method's errors on those boxes, and the first flight's map.
"""

RENDERED = []

if STUDY.rendered_flights:
    RENDERED = [LAYOUT.rendered / "search.json", LAYOUT.rendered / "scored"]
    RENDERED_THREADS = CORES.training_threads(STUDY.rendered_model, len(RUNS))

    rule render_flights:
        output:
            folder=directory(LAYOUT.rendered / "flights"),
        log:
            LAYOUT.log("render_flights"),
        benchmark:
            LAYOUT.benchmark("render_flights")
        params:
            trigger=trigger(flights=STUDY.rendered_flights, code=script_code("render_flights")),
        resources:
            mem_mb=1500,
        conda:
            CONDA
        script:
            "../scripts/render_flights.py"

    rule search_rendered_flights:
        input:
            flights=rules.render_flights.output.folder,
            run=LAYOUT.run_stamp(STUDY.rendered_model.name, STUDY.seeds[0]),
            audit=audited("train", "val"),
        output:
            record=RENDERED[0],
            tables=[LAYOUT.rendered / f"{name}.csv" for name in ("frames", "detections", "assigned")],
        log:
            LAYOUT.log("search_rendered_flights"),
        benchmark:
            LAYOUT.benchmark("search_rendered_flights")
        params:
            trigger=trigger(
                run=[STUDY.rendered_model.name, STUDY.seeds[0]],
                code=script_code("search_rendered_flights"),
            ),
        threads: RENDERED_THREADS
        resources:
            mem_mb=2000,
            **run_resources(STUDY.rendered_model),
        conda:
            CONDA
        script:
            "../scripts/search_rendered_flights.py"

    rule score_rendered_flights:
        input:
            flights=rules.render_flights.output.folder,
            search=rules.search_rendered_flights.output,
            audit=audited("train", "val"),
        output:
            scored=directory(RENDERED[1]),
            map=directory(LAYOUT.rendered / "map"),
        log:
            LAYOUT.log("score_rendered_flights"),
        benchmark:
            LAYOUT.benchmark("score_rendered_flights")
        params:
            trigger=trigger(
                estimator=STUDY.locate and STUDY.locate.estimator,
                code=script_code("score_rendered_flights", "rescueaudit.search.spotting"),
            ),
        resources:
            mem_mb=2000,
        conda:
            CONDA
        script:
            "../scripts/score_rendered_flights.py"
