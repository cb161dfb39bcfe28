"""
In:  the files that the study's `claims` setting names.
Out: results/<study>/claims.json
"""

from rescueaudit.claims.files import read_papers, stored_claims

# Read at every start: a mistake then stops the study before it trains, and any edit renews the copy.
with failures_reported():
    PAPERS = read_papers(STUDY.claims)
CLAIMS = [stored_claims(LAYOUT)] if PAPERS else []


rule store_claims:
    output:
        claims=stored_claims(LAYOUT),
    log:
        LAYOUT.log("store_claims"),
    params:
        trigger=trigger(files=STUDY.claims, papers=PAPERS, code=script_code("store_claims")),
    localrule: True
    resources:
        mem_mb=500,
    conda:
        CONDA
    script:
        "../scripts/store_claims.py"
