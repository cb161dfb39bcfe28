from rescueaudit.workflow.job import job
from rescueaudit.workflow.latency import time_models

with job(snakemake.config, snakemake.log[0]) as study:
    time_models(study, snakemake.resources.real_threads)
