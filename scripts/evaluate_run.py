from rescueaudit.workflow.job import job
from rescueaudit.workflow.seal import evaluate_on_record

with job(snakemake.config, snakemake.log[0]) as study:
    evaluate_on_record(study, snakemake.wildcards.model, int(snakemake.wildcards.seed))
