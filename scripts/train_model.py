from rescueaudit.workflow.job import job
from rescueaudit.workflow.train import train_run

with job(snakemake.config, snakemake.log[0], snakemake.resources) as study:
    train_run(
        study, snakemake.wildcards.model, int(snakemake.wildcards.seed), snakemake.resources.real_threads
    )
