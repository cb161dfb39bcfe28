"""
In:  the dataset.
Out: manifests/<study>/, and under results/<study>/: audit.html, data/{train,val,test}.json, export/.

The dataset and the manifests are not declared, so Snakemake never deletes them.
"""

from rescueaudit.datasets.dataset import SPLITS

DIGESTS = ["dataset", "manifest", *SPLITS, *(f"{split}-images" for split in SPLITS)]
AUDITED = [LAYOUT.resolved_study, *map(LAYOUT.digest, DIGESTS), *map(LAYOUT.split, SPLITS)]


rule provide_dataset:
    localrule: True  # a cluster's nodes may have no network
    output:
        stamp=LAYOUT.dataset_stamp,
    log:
        LAYOUT.log("provide_dataset"),
    params:
        trigger=trigger(
            source=STUDY.dataset.model_dump(include={"path", "fetch", "simulate"}),
            code=script_code("provide_dataset"),
        ),
    resources:
        mem_mb=1000,
    conda:
        CONDA
    script:
        "../scripts/provide_dataset.py"


checkpoint audit_dataset:
    input:
        stamp=LAYOUT.dataset_stamp,
    output:
        digests=[LAYOUT.digest(subject) for subject in DIGESTS],
        splits=[LAYOUT.split(split) for split in SPLITS],
    log:
        LAYOUT.log("audit_dataset"),
    benchmark:
        LAYOUT.benchmark("audit_dataset")
    params:
        trigger=trigger(
            dataset=STUDY.dataset,
            audit=STUDY.audit,
            split=STUDY.split,
            strata_size=STUDY.evaluate.strata_size,
            code=script_code("audit_dataset", "rescueaudit.workflow.triggers", "rescueaudit.seal"),
        ),
    threads: CORES.real
    resources:
        mem_mb=4000,
    conda:
        CONDA
    script:
        "../scripts/audit_dataset.py"


rule export_dataset:
    input:
        audit=audited("manifest"),
    output:
        folder=directory(LAYOUT.results / "export"),
    log:
        LAYOUT.log("export_dataset"),
    params:
        trigger=trigger(code=script_code("export_dataset")),
    resources:
        mem_mb=2000,
    conda:
        CONDA
    script:
        "../scripts/export_dataset.py"
