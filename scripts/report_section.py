from rescueaudit.layout import Layout
from rescueaudit.reporting.contents import write_section
from rescueaudit.workflow.job import job

with job(snakemake.config, snakemake.log[0]) as study:
    layout = Layout(study.name)
    write_section(snakemake.params.section, study, layout, layout.results)
