from rescueaudit.workflow.job import job
from rescueaudit.workflow.predict import predict_run

with job(snakemake.config, snakemake.log[0], snakemake.resources) as study:
    predict_run(
        study,
        snakemake.wildcards.model,
        int(snakemake.wildcards.seed),
        snakemake.wildcards.split,
        snakemake.resources.real_threads,
    )
