"""
In:  the study file, or config.yaml without one, and --config.
Out: results/<study>/study.json, and the STUDY, LAYOUT and CORES that all rules use.
"""

import re
from contextlib import ExitStack

from rescueaudit.layout import Layout
from rescueaudit.workflow.builtin import choose_study
from rescueaudit.workflow.cores import Cores
from rescueaudit.workflow.exclusive import exclusive
from rescueaudit.workflow.job import failures_reported
from rescueaudit.workflow.triggers import discard_stale_stamps, script_code, trigger

# There is no `configfile:` line: a user's study would inherit the built-in one's small values.
with failures_reported():
    STUDY = choose_study(workflow.overwrite_configfiles, config)
    LAYOUT = Layout(STUDY.name)
    if workflow.is_main_process:  # and not one job of it, on a cluster's node
        if not workflow.output_settings.dryrun:
            HELD = ExitStack()  # until the process ends
            HELD.enter_context(exclusive(LAYOUT))
        discard_stale_stamps(STUDY)
config.update(STUDY.model_dump(mode="json"))

CORES = Cores(workflow.resource_settings.cores or 1)
RUNS = [(model.name, seed) for model in STUDY.models for seed in STUDY.seeds]


wildcard_constraints:
    model="|".join(re.escape(model.name) for model in STUDY.models),
    seed=r"\d+",
    split="val|test",


rule record_study:
    output:
        study=LAYOUT.resolved_study,
    log:
        LAYOUT.log("record_study"),
    params:
        trigger=trigger(study=STUDY),
    priority: 1  # first, for `redraw` to read if the audit asks for one
    resources:
        mem_mb=500,
    script:
        "../scripts/record_study.py"
