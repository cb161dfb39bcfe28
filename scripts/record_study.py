from rescueaudit.layout import Layout
from rescueaudit.study import write_resolved
from rescueaudit.workflow.job import job

with job(snakemake.config, snakemake.log[0]) as study:
    write_resolved(study, Layout(study.name).resolved_study)
