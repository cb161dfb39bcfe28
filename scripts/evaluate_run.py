from rescueaudit.evaluation.runs import evaluate_run
from rescueaudit.layout import Layout
from rescueaudit.workflow.job import job

with job(snakemake.config, snakemake.log[0]) as study:
    evaluate_run(Layout(study.name), snakemake.wildcards.model, int(snakemake.wildcards.seed), study.evaluate)
