"""
In:  the study file, or config.yaml without one, and --config.
Out: results/<study>/study.json, and the STUDY, LAYOUT, CORES and CONDA that all rules use.
"""

import re
from contextlib import ExitStack
from pathlib import Path

from snakemake.settings.types import DeploymentMethod

from rescueaudit.layout import Layout
from rescueaudit.workflow.builtin import choose_study
from rescueaudit.workflow.conda import ENVIRONMENT, movable_environment
from rescueaudit.workflow.cores import ClusterCores, Cores
from rescueaudit.workflow.exclusive import exclusive
from rescueaudit.workflow.imported import imported_study
from rescueaudit.workflow.job import failures_reported
from rescueaudit.workflow.triggers import discard_stale_stamps, script_code, trigger


include: "executor.smk"


# There is no `configfile:` line: a user's study would inherit the built-in one's small values.
with failures_reported():
    if workflow.modifier.is_main_snakefile():
        STUDY = choose_study(workflow.overwrite_configfiles, config)
    else:
        STUDY = imported_study(config)
        config = {}  # the importer's stays as it is
    LAYOUT = Layout(STUDY.name)
    if workflow.is_main_process:  # and not one job of it, on a cluster's node
        if not workflow.output_settings.dryrun:
            HELD = ExitStack()  # until the process ends
            HELD.enter_context(exclusive(LAYOUT))
        discard_stale_stamps(STUDY)
config.update(STUDY.model_dump(mode="json"))

if on_cluster():
    CORES = ClusterCores()
else:
    CORES = Cores.here(STUDY, workflow.resource_settings.cores, workflow.global_resources.get("mem_mb").value)
for name, total in CORES.totals.items():
    workflow.register_resource(name, total)

CONDA = ENVIRONMENT
if DeploymentMethod.CONDA in workflow.deployment_settings.deployment_method:
    CONDA = movable_environment(Path(".snakemake"))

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
    localrule: True
    priority: 1  # first, for `redraw` to read if the audit asks for one
    resources:
        mem_mb=500,
    conda:
        CONDA
    script:
        "../scripts/record_study.py"
