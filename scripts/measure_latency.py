from rescueaudit.workflow.job import job
from rescueaudit.workflow.latency import time_models

with job(snakemake.config, snakemake.log[0], snakemake.resources) as study:
    time_models(study, snakemake.threads)
