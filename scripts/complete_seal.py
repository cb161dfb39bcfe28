from rescueaudit.workflow.job import job
from rescueaudit.workflow.seal import complete_seal

with job(snakemake.config, snakemake.log[0]) as study:
    complete_seal(study)
