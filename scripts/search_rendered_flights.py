from rescueaudit.layout import Layout
from rescueaudit.workflow.job import job
from rescueaudit.workflow.rendered_search import search_rendered_flights

with job(snakemake.config, snakemake.log[0], snakemake.resources) as study:
    search_rendered_flights(study, Layout(study.name), snakemake.resources.real_threads)
