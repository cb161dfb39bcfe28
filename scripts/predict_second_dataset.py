from pathlib import Path

from rescueaudit.datasets.listing import dataset_root
from rescueaudit.layout import Layout
from rescueaudit.workflow.job import job
from rescueaudit.workflow.running import predict_with

with job(snakemake.config, snakemake.log[0], snakemake.resources) as study:
    predict_with(
        study,
        snakemake.wildcards.model,
        Layout(study.name).run(snakemake.wildcards.model, snakemake.wildcards.seed),
        Path(snakemake.input.truth),
        snakemake.resources.real_threads,
        Path(snakemake.output.predictions),
        dataset_root(study.second_dataset),
    )
