from rescueaudit.workflow.job import job
from rescueaudit.workflow.second_audit import audit_second_dataset

with job(snakemake.config, snakemake.log[0]) as study:
    audit_second_dataset(study, snakemake.threads)
