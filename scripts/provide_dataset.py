from rescueaudit.workflow.job import job
from rescueaudit.workflow.provide import provide_dataset

with job(snakemake.config, snakemake.log[0]) as study:
    provide_dataset(study)
