"""
In:  the paper, and all that it was made from.
Out: results/<study>/bundle.zip, and the hashes of the files in it, for `verify`.
"""

from rescueaudit.bundle.contents import bundle_path, checksums_path


rule bundle_study:
    input:
        results=[LAYOUT.resolved_study, *EVALUATED, *SEALED, *PAPER],
        audit=audited("manifest", *SPLITS),
    output:
        bundle=bundle_path(LAYOUT),
        checksums=checksums_path(LAYOUT),
    log:
        LAYOUT.log("bundle_study"),
    params:
        trigger=trigger(code=script_code("bundle_study", "rescueaudit.reporting")),
    resources:
        mem_mb=2000,
    conda:
        CONDA
    script:
        "../scripts/bundle_study.py"


BUNDLED = list(rules.bundle_study.output)
