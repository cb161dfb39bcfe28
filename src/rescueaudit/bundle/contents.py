"""Which of a study's files its bundle holds."""

from collections.abc import Iterator
from pathlib import Path

from rescueaudit.layout import Layout
from rescueaudit.reporting.contents import section_files, sections_of
from rescueaudit.study import Study

_TEXT = (".json", ".jsonl", ".csv", ".tsv", ".yaml", ".yml", ".txt", ".geojson", ".stamp", ".sha256")
_LEFT_OUT = ("logs", "store", "export", "tables", "figures", "archive")
_BY_RUN = ("runs", "evaluation")
_MACROS = "numbers.tex"


def bundle_path(layout: Layout) -> Path:
    return layout.results / "bundle.zip"


def checksums_path(layout: Layout) -> Path:
    """The hashes of the bundled files as they are in the study, with their own paths. It is not shared."""
    return layout.results / "stamps" / "SHA256SUMS"


def input_files(study: Study, layout: Layout) -> list[Path]:
    """Every text file that a table could be made from, whichever section reads it."""
    datasets = filter(None, (study.dataset, study.second_dataset))
    outside = {place.resolve() for d in datasets for place in (d.path, d.labels, d.infrared) if place}
    files = [
        file
        for top in (layout.manifests, layout.results)
        for path in top.glob("*")
        if path.name not in (*_LEFT_OUT, *_BY_RUN)
        for file in _text_files(path, outside)
    ]
    for model in study.models:
        for seed in study.seeds:  # and not the runs that the study once had
            files += _text_files(layout.evaluation(model.name, seed, "test").parent, outside)
            # An outside command may fill folders of its own within the run's.
            files += (path for path in layout.run(model.name, seed).glob("*") if _is_text(path))
    dated = {layout.digest("dataset"), layout.digest("second_dataset")}  # unlike in any other copy
    return sorted(set(files) - dated)


def table_files(study: Study, out: Path) -> list[Path]:
    """The generated files that a rebuild repeats byte for byte. Figures depend on the fonts installed."""
    files = [path for section in sections_of(study) for path in section_files(section, out)]
    tables = [path for path in files if path.parent.name == "tables"]
    return sorted([*tables, *out.glob(_MACROS)])


def _text_files(path: Path, outside: set[Path]) -> Iterator[Path]:
    """Links are not followed, since they may lead to anything of the user's."""
    if path.name.startswith(".") or path.is_symlink() or path.resolve() in outside:
        return
    if path.is_dir():
        for child in path.iterdir():
            yield from _text_files(child, outside)
    elif _is_text(path):
        yield path


def _is_text(path: Path) -> bool:
    return path.suffix in _TEXT and not path.name.startswith(".") and path.is_file() and not path.is_symlink()
