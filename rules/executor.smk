"""Whether jobs go to a cluster. Snakemake tells a workflow of its executor only after the rules are read."""

import io
from contextlib import redirect_stderr, suppress

from snakemake.cli import parse_args


def on_cluster():
    if workflow.remote_exec or not workflow.nodes:
        return workflow.remote_exec
    # A cluster needs --jobs, but a local run may have it too. Under Snakemake's API, nothing tells them apart.
    with redirect_stderr(io.StringIO()), suppress(SystemExit):
        _, options = parse_args(None)
        if options.jobs:
            return options.executor not in (None, "local", "dryrun", "touch")
    return True
