"""
In:  the stored results of all other stages.
Out: results/<study>/tables/*.{csv,md,tex} and results/<study>/figures/*.{pdf,png}
"""

from rescueaudit.digests import code_digest
from rescueaudit.reporting.contents import SECTIONS, section_files, sections_of

PREDICTED = TRAINED + evaluation_files("predictions.json", RUNS)
TIMED = [LAYOUT.latency] if STUDY.networks else []
GROUPED = ["manifest", *SCORED_SPLITS]
SCORING = [RUNS, STUDY.evaluate]
SIMULATED_FLIGHTS = STUDY.locate and bool(STUDY.locate.simulate)

# For each section of the paper: the files that it reads, the audit's digests, and the settings.
SECTION_SOURCES = {
    "dataset": ([], ["manifest", *SPLITS], STUDY.evaluate.strata_size),
    "protocol": (TRAINED + SEALED, ["train"], RUNS),
    "intervals": (PREDICTED, GROUPED, SCORING),
    "accuracy": (PREDICTED, SCORED_SPLITS, SCORING),
    "rescue": (PREDICTED, GROUPED, [SCORING, STUDY.rescue.model_dump(exclude={"gallery"})]),
    "fusion": (TRAINED + [LAYOUT.fusion_weights], ["train"], RUNS),
    "afc_comparison": (PREDICTED + TIMED, SCORED_SPLITS, SCORING),
    "afc_ablation": (PREDICTED, SCORED_SPLITS, SCORING),
    "robustness": (PREDICTED + DEGRADED, SCORED_SPLITS, SCORING),
    "second_dataset": (TRAINED + SECOND_PREDICTIONS, ["train"], SCORING),
    "cost": ([LAYOUT.latency, *rules.measure_latency.input.runs], ["val-images"], None),
    "localization": (LOCATED, [], SIMULATED_FLIGHTS),
    "sweeps": (SWEPT, [], None),
    "rendered_flights": (RENDERED, ["train", "val"], None),
    "leak_cost": (
        expand(rules.train_leak_arm.output, arm=ARMS, seed=STUDY.seeds),
        ["train"],
        [STUDY.seeds, STUDY.evaluate],
    ),
    "claims": (CLAIMS + PREDICTED + TIMED + LOCATED, GROUPED, [SCORING, SIMULATED_FLIGHTS]),
    "arithmetic": (CLAIMS, [], None),
    "regenerated": (CLAIMS, [], None),
}
PAPER = [path for section in sections_of(STUDY) for path in section_files(section, LAYOUT.results)]

# The leak experiment has a target of its own, which runs whether or not the study asks for it.
for section in dict.fromkeys([*sections_of(STUDY), "leak_cost"]):
    files, digests, settings = SECTION_SOURCES[section]

    rule:
        name:
            f"report_{section}"
        input:
            results=files,
            audit=audited(*digests) if digests else [],
        output:
            files=captioned(section),
        log:
            LAYOUT.log(f"report_{section}"),
        params:
            section=section,
            about=topic(section).about,
            trigger=trigger(
                settings=settings,
                simulated=bool(STUDY.dataset.simulate),
                code=[script_code("report_section"), code_digest(SECTIONS[section].module)],
            ),
        resources:
            mem_mb=2000,
        conda:
            CONDA
        script:
            "../scripts/report_section.py"
