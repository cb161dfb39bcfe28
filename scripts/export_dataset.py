from pathlib import Path

from rescueaudit.audit.export import export_split
from rescueaudit.layout import Layout
from rescueaudit.workflow.job import job

with job(snakemake.config, snakemake.log[0]) as study:
    print(export_split(Layout(study.name).manifests, study.dataset, Path(snakemake.output.folder)))
