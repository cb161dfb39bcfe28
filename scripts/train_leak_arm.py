from rescueaudit.workflow.job import job
from rescueaudit.workflow.leak_arm import run_arm

with job(snakemake.config, snakemake.log[0], snakemake.resources) as study:
    run_arm(study, snakemake.wildcards.arm, int(snakemake.wildcards.seed), snakemake.resources.real_threads)
