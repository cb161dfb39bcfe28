"""Run with `snakemake --cores 8 all`, adding `--configfile STUDY.yaml` for a study of your own."""


include: "rules/study.smk"
include: "rules/common.smk"
include: "rules/dataset.smk"
include: "rules/train.smk"
include: "rules/evaluate.smk"
include: "rules/probe.smk"
include: "rules/second_dataset.smk"
include: "rules/seal.smk"
include: "rules/latency.smk"
include: "rules/locate.smk"
include: "rules/rendered_flights.smk"
include: "rules/leak_cost.smk"
include: "rules/claims.smk"
include: "rules/captions.smk"
include: "rules/report.smk"
include: "rules/page.smk"
include: "rules/bundle.smk"


rule all:
    default_target: True
    input:
        AUDITED + TRAINED + EVALUATED + ACTIVATIONS + PAPER + BUNDLED,


rule audit:
    input:
        AUDITED,


rule export:
    input:
        AUDITED + [rules.export_dataset.output.folder],


rule train:
    input:
        AUDITED + TRAINED,


rule evaluate:
    input:
        AUDITED + TRAINED + EVALUATED + SEALED,


rule latency:
    input:
        AUDITED + [LAYOUT.latency],


rule locate:
    input:
        LOCATED + SWEPT,


rule leak_cost:
    input:
        AUDITED + section_files("leak_cost", LAYOUT.results),


rule paper:
    input:
        AUDITED + TRAINED + EVALUATED + SEALED + PAPER,


rule bundle:
    input:
        AUDITED + TRAINED + BUNDLED,
