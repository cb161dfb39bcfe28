from rescueaudit.workflow.job import job
from rescueaudit.workflow.robustness import score_degraded

with job(snakemake.config, snakemake.log[0], snakemake.resources) as study:
    score_degraded(
        study, snakemake.wildcards.model, int(snakemake.wildcards.seed), snakemake.resources.real_threads
    )
