"""Input and thread functions that several rules use."""


def audited(*subjects):
    """Input: digests from the audit. A job that takes them reruns only if one of them has changed."""

    def digests(wildcards):
        checkpoints.audit_dataset.get()
        return [LAYOUT.digest(subject.format(**wildcards)) for subject in subjects]

    return digests


def run_threads(wildcards):
    return CORES.training_threads(STUDY.model(wildcards.model), len(RUNS))


def evaluation_files(name, runs):
    return [LAYOUT.evaluation(*run, split) / name for run in runs for split in SCORED_SPLITS]
