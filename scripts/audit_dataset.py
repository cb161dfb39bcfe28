from rescueaudit.workflow.job import job
from rescueaudit.workflow.splits import audit_study

with job(snakemake.config, snakemake.log[0]) as study:
    audit_study(study, snakemake.threads)
