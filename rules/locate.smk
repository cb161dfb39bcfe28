"""
In:  frames, a DEM, detections and truth: the study's own, or simulated into results/<study>/flights/.
Out: results/<study>/localization/{rays.csv,estimates.csv,summary.json}
"""

from rescueaudit.workflow.triggers import file_state

LOCATED = []

if STUDY.locate:
    LOCATED = [LAYOUT.localization / name for name in ("rays.csv", "estimates.csv", "summary.json")]
    FLIGHT_FILES = {
        "frames": STUDY.locate.frames or LAYOUT.flights / "frames.csv",
        "dem": STUDY.locate.dem or LAYOUT.flights / "dem.tif",
        "detections": STUDY.locate.detections or LAYOUT.flights / "detections.csv",
        "truth": STUDY.locate.truth or LAYOUT.flights / "truth.csv",
    }
    SIMULATED_FILES = FLIGHT_FILES if STUDY.locate.simulate else {}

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
                # Snakemake would miss new content under an old date.
                files=None if SIMULATED_FILES else [file_state(path) for path in FLIGHT_FILES.values()],
                code=script_code("compare_methods"),
            ),
        resources:
            mem_mb=2000,
        script:
            "../scripts/compare_methods.py"

else:
    logger.info(f"The study {STUDY.name} has no flights (no `locate` section), so localization is skipped.")
