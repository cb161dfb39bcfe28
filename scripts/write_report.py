from rescueaudit.layout import Layout
from rescueaudit.reporting.report import write_report
from rescueaudit.workflow.job import job

with job(snakemake.config, snakemake.log[0]) as study:
    layout = Layout(study.name)
    write_report(study, layout, layout.results)
