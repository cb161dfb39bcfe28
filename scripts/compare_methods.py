from rescueaudit.geolocation.experiment import compare_methods
from rescueaudit.layout import Layout
from rescueaudit.workflow.job import job

with job(snakemake.config, snakemake.log[0]) as study:
    compare_methods(
        **snakemake.params.files,
        settings=study.locate.estimator,
        out=Layout(study.name).localization,
        telemetry=study.locate.telemetry,
        match_m=study.locate.match_m,
    )
