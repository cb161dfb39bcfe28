"""
In:  the paper's tables and figures, the ledger and, for the gallery alone, the test images.
Out: results/<study>/{report.html,numbers.tex,gallery.html}
"""

from importlib.resources import files as package_files

from rescueaudit.digests import file_digest

TEMPLATES = {
    path.name: file_digest(path) for path in (package_files("rescueaudit.reporting") / "templates").iterdir()
}


rule draw_gallery:
    input:
        results=TRAINED + evaluation_files("predictions.json", RUNS) + SEALED,
        audit=audited(*SCORED_SPLITS),
    output:
        page=listed(LAYOUT.results / "gallery.html", "Answer"),
    log:
        LAYOUT.log("draw_gallery"),
    params:
        about="Pictures of each model's worst misses and false alarms on the test set.",
        trigger=trigger(
            settings=[RUNS, STUDY.evaluate, STUDY.rescue.classes, STUDY.rescue.gallery],
            simulated=bool(STUDY.dataset.simulate),
            code=[script_code("draw_gallery"), TEMPLATES],
        ),
    resources:
        mem_mb=2000,
    conda:
        CONDA
    script:
        "../scripts/draw_gallery.py"


rule write_report:
    input:
        results=[*PAPER, *ACTIVATIONS, *SEALED, *rules.draw_gallery.output],
        audit=audited("manifest"),
    output:
        page=listed(LAYOUT.results / "report.html", "Answer"),
        numbers=listed(LAYOUT.results / "numbers.tex", "Answer"),
    log:
        LAYOUT.log("write_report"),
    params:
        about="The study's answers in plain words with every table, and its numbers as LaTeX macros.",
        trigger=trigger(sections=sections_of(STUDY), code=[script_code("write_report"), TEMPLATES]),
    resources:
        mem_mb=2000,
    conda:
        CONDA
    script:
        "../scripts/write_report.py"


PAPER = [*PAPER, *(LAYOUT.results / name for name in ("report.html", "numbers.tex", "gallery.html"))]
