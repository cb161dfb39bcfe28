"""Input and thread functions that several rules use."""


def audited(*subjects):
    """Input: digests from the audit. A job that takes them reruns only if one of them has changed."""

    def digests(wildcards):
        checkpoints.audit_dataset.get()
        return [LAYOUT.digest(subject.format(**wildcards)) for subject in subjects]

    return digests


def run_threads(wildcards):
    return CORES.training_threads(STUDY.model(wildcards.model), len(RUNS))


def run_resources(model=None):
    """Resources of a job that runs a network, by default the one in its wildcards: threads, and a GPU."""

    def entry(wildcards):
        return model or STUDY.model(wildcards.model)

    def real_threads(wildcards, threads):
        """A study's own number holds even on fewer cores, since the last bits of a result depend on it."""
        return threads if entry(wildcards).threads == "auto" else entry(wildcards).threads

    def gpu(name):
        return lambda wildcards: CORES.gpu_resources(entry(wildcards).device, entry(wildcards)).get(name)

    return {"real_threads": real_threads, "gpu": gpu("gpu"), "gpu_slots": gpu("gpu_slots")}


def evaluation_files(name, runs):
    return [LAYOUT.evaluation(*run, split) / name for run in runs for split in SCORED_SPLITS]
