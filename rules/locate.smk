"""
In:  frames, a DEM, detections and truth: the study's own, or simulated into results/<study>/flights/.
Out: results/<study>/localization/{rays.csv,estimates.csv,summary.json} and, with `sweeps`, sweeps.json
"""

from rescueaudit.workflow.flights import tree_state

LOCATED = []
SWEPT = []

if STUDY.locate:
    LOCATED = [LAYOUT.localization / name for name in ("rays.csv", "estimates.csv", "summary.json")]
    FLIGHT_FILES = {
        name: LAYOUT.flights / f"{name}.{suffix}" if STUDY.locate.simulate else getattr(STUDY.locate, name)
        for name, suffix in {"frames": "csv", "dem": "tif", "detections": "csv", "truth": "csv"}.items()
    }
    SIMULATED_FILES = FLIGHT_FILES if STUDY.locate.simulate else {}
    OWN_FILES = [] if SIMULATED_FILES else [*FLIGHT_FILES.values(), STUDY.locate.telemetry.geoid]

    if SIMULATED_FILES:

        rule simulate_flights:
            output:
                **SIMULATED_FILES,
            log:
                LAYOUT.log("simulate_flights"),
            params:
                trigger=trigger(flights=STUDY.locate.simulate, code=script_code("simulate_flights")),
            resources:
                mem_mb=1000,
            conda:
                CONDA
            script:
                "../scripts/simulate_flights.py"

    rule compare_methods:
        input:
            **SIMULATED_FILES,
        output:
            results=LOCATED,
        log:
            LAYOUT.log("compare_methods"),
        benchmark:
            LAYOUT.benchmark("compare_methods")
        params:
            files=FLIGHT_FILES,
            trigger=trigger(
                estimator=STUDY.locate.estimator,
                telemetry=STUDY.locate.telemetry,
                match_m=STUDY.locate.match_m,
                # Snakemake would miss new content under an old date.
                files=[tree_state(path) for path in OWN_FILES if path],
                code=script_code("compare_methods"),
            ),
        resources:
            mem_mb=2000,
        conda:
            CONDA
        script:
            "../scripts/compare_methods.py"

    if STUDY.locate.sweeps:
        SWEPT = [LAYOUT.localization / "sweeps.json"]

        rule sweep_factors:
            output:
                results=SWEPT[0],
            log:
                LAYOUT.log("sweep_factors"),
            benchmark:
                LAYOUT.benchmark("sweep_factors")
            params:
                trigger=trigger(
                    sweeps=STUDY.locate.sweeps,
                    estimator=STUDY.locate.estimator,
                    code=script_code("sweep_factors"),
                ),
            resources:
                mem_mb=2000,
            conda:
                CONDA
            script:
                "../scripts/sweep_factors.py"

else:
    logger.info(f"The study {STUDY.name} has no flights (no `locate` section), so localization is skipped.")
