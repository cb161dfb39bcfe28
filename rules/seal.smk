"""
In:  every scoring on the test set.
Out: a stamp of manifests/<study>/{lock.json,ledger.jsonl}, for the rules that report on them.

The lock and the ledger are not declared, so Snakemake never deletes them. The jobs that use the test set
extend them, so that a new seed or model reruns no other run's jobs.
"""

from rescueaudit.workflow.seal import discard_stale_seal

SEALED = [LAYOUT.digest("seal")]
if workflow.is_main_process:  # a job on a cluster's node must not remove what another has just stamped
    discard_stale_seal(LAYOUT)


rule complete_seal:
    input:
        scorings=TEST_SCORINGS,
        audit=audited("test"),
    output:
        stamp=SEALED,
    log:
        LAYOUT.log("complete_seal"),
    params:
        trigger=trigger(runs=RUNS, code=script_code("complete_seal", "rescueaudit.evaluation")),
    resources:
        mem_mb=1000,
    conda:
        CONDA
    script:
        "../scripts/complete_seal.py"
