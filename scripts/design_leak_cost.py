from rescueaudit.workflow.job import job
from rescueaudit.workflow.leak_design import write_design

with job(snakemake.config, snakemake.log[0]) as study:
    write_design(study)
