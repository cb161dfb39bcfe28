from rescueaudit.layout import Layout
from rescueaudit.workflow.job import job
from rescueaudit.workflow.rendered_scores import score_rendered_flights

with job(snakemake.config, snakemake.log[0]) as study:
    score_rendered_flights(study, Layout(study.name))
