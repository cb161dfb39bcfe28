"""
In:  the stored results of all other stages.
Out: results/<study>/tables/*.{csv,md,tex} and results/<study>/figures/*.{pdf,png}
"""

from rescueaudit.digests import code_digest
from rescueaudit.reporting.contents import SECTIONS, section_files, sections_of

# For each section of the paper: the files that it reads, the audit's digests, and the settings.
SECTION_SOURCES = {
    "dataset": ([], ["manifest", *SPLITS], STUDY.evaluate.strata_size),
    "accuracy": (
        TRAINED + evaluation_files("predictions.json", RUNS),
        SCORED_SPLITS,
        [RUNS, STUDY.evaluate],
    ),
    "cost": ([LAYOUT.latency, *rules.measure_latency.input.runs], ["val-images"], None),
    "localization": (LOCATED, [], STUDY.locate and bool(STUDY.locate.simulate)),
    "leak_cost": (
        expand(rules.train_leak_arm.output, arm=ARMS, seed=STUDY.seeds),
        ["train"],
        [STUDY.seeds, STUDY.evaluate],
    ),
}
PAPER = [path for section in sections_of(STUDY) for path in section_files(section, LAYOUT.results)]

for section, (files, digests, settings) in SECTION_SOURCES.items():
    if section == "localization" and not STUDY.locate:
        continue

    rule:
        name:
            f"report_{section}"
        input:
            results=files,
            audit=audited(*digests) if digests else [],
        output:
            files=section_files(section, LAYOUT.results),
        log:
            LAYOUT.log(f"report_{section}"),
        params:
            section=section,
            trigger=trigger(
                settings=settings,
                simulated=bool(STUDY.dataset.simulate),
                code=[script_code("report_section"), code_digest(SECTIONS[section].module)],
            ),
        resources:
            mem_mb=2000,
        script:
            "../scripts/report_section.py"
