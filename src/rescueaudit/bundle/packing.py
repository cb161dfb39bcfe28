"""Writing a study's bundle."""

from collections.abc import Iterator
from pathlib import Path

from rescueaudit.atomic import write_bytes
from rescueaudit.bundle.archive import checksum_list, write_archive
from rescueaudit.bundle.contents import bundle_path, checksums_path, input_files, table_files
from rescueaudit.bundle.index import INDEX, Index
from rescueaudit.bundle.privacy import Anonymiser
from rescueaudit.digests import file_digest
from rescueaudit.layout import Layout
from rescueaudit.study import Study


def write_bundle(study: Study, layout: Layout) -> Path:
    """Pack a study whose tables have been written, and list the hashes of its files as they are here."""
    anonymise, path = Anonymiser(study, layout), bundle_path(layout)
    inputs, tables = input_files(study, layout), table_files(study, layout.results)
    index = Index.describe(study, tables, layout.results)

    def name(file: Path) -> str:
        return file.relative_to(layout.base).as_posix()

    def members() -> Iterator[tuple[str, bytes]]:
        yield INDEX, f"{index.model_dump_json(indent=2)}\n".encode()
        for file in inputs:
            yield name(file), anonymise(file.read_bytes())

    write_archive(path, members())
    digests = {name(file): file_digest(file) for file in (*inputs, *tables, path)}
    write_bytes(checksums_path(layout), checksum_list(digests))
    print(f"Wrote {path} ({path.stat().st_size / 1e6:.2f} MB)")
    return path
