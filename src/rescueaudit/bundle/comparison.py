"""Comparing a study's files, or tables rebuilt elsewhere, with what was bundled."""

import hashlib
from pathlib import Path

from rescueaudit.bundle.archive import checksum_list, read_checksums
from rescueaudit.bundle.contents import checksums_path, table_files
from rescueaudit.bundle.index import INDEX, Index
from rescueaudit.bundle.opening import Bundle, DifferenceError
from rescueaudit.digests import file_digest
from rescueaudit.layout import Layout
from rescueaudit.seal.ledger import LEDGER
from rescueaudit.seal.verification import Verification


def check_rebuild(bundle: Bundle, out: Path) -> str:
    """Say whether the tables below `out` are the bundle's. With equal code, a difference is an error."""
    then, now = bundle.index, Index.describe(bundle.study, table_files(bundle.study, out), out)
    unequal = sorted(name for name, digest in then.tables.items() if now.tables.get(name) != digest)
    if not unequal:
        return f"All {len(then.tables)} table files are byte for byte those that the bundle was made with."
    if now.code == then.code:
        changed = [
            f"{name} {old}" for name, old in then.versions.items() if now.versions.get(name, old) != old
        ]
        hint = f" (the bundle was made with {', '.join(changed)})" * bool(changed)
        raise DifferenceError(f"{out}{hint}", dict.fromkeys(unequal, f"differs from its hash in {INDEX}"))
    return (
        f"{len(unequal)} of {len(then.tables)} table files differ from the bundle's, which other code made "
        f"(rescueaudit {then.versions.get('rescueaudit')}): {', '.join(unequal)}"
    )


def compare_with_bundled(layout: Layout) -> Verification:
    """Each file that has changed since the study was bundled."""
    path, found = checksums_path(layout), Verification()
    if not path.exists():
        found.checked.append("The study has not been bundled, so its other results have no hashes.")
        return found
    text = path.read_bytes()
    listed = {layout.base / name: digest for name, digest in read_checksums(text).items()}
    if _has_grown(layout.manifests / LEDGER, listed.get(layout.manifests / LEDGER)):
        found.checked.append("The ledger has grown since the study was bundled. Run it to hash the results.")
        return found
    if checksum_list(read_checksums(text)) != text:
        found.differs(path, "has a damaged line")
    for file, digest in listed.items():
        if not file.is_file():
            found.differs(file, "is missing")
        elif file_digest(file) != digest:
            found.differs(file, "has changed since the study was bundled")
    found.checked.append(f"Checked {len(listed):,} manifests, results and tables against {path}.")
    return found


def _has_grown(file: Path, digest: str | None) -> bool:
    """Whether `file` had this digest before further lines were added to it."""
    running = hashlib.sha256()
    for line in file.read_bytes().splitlines(keepends=True) if file.exists() else ():
        if running.hexdigest() == digest:
            return True
        running.update(line)
    return False
