"""A manifest in words."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from rescueaudit.audit.manifest import FINDINGS, PAIRS, ImageRecord, Manifest, read_manifest
from rescueaudit.datasets.dataset import EXCLUDED, SPLITS, Finding
from rescueaudit.datasets.names import ImageNames

_EXAMPLES = {"error": 10, "warning": 2, "info": 0}
_MOST_LISTED = 20


def describe(manifests: Path) -> str:
    """The summary of the manifest in a folder."""
    return summarise(read_manifest(manifests))


def summarise(manifest: Manifest) -> str:
    """What was found, the clean split, the leaks in the dataset's own split, and the findings."""
    sections = [_overview(manifest)]
    if manifest.summary.get("split_drawn", True):
        sections.append(_split_table(manifest))
    if leaks := manifest.summary.get("source_split"):
        sections.append(_leaks(leaks))
    sections += [_findings(manifest.findings, severity) for severity in _EXAMPLES]
    return _printable("\n\n".join("\n".join(lines) for lines in sections if lines))


def explain_image(manifests: Path, image: str) -> str:
    """Why an image, given by name or path, is in its group and its split."""
    manifest = read_manifest(manifests)
    records = {record.image: record for record in manifest.images}
    owners = {record.partner: record.image for record in manifest.images if record.partner}
    name = owners.get(image) or ImageNames(records).resolve(image, "The command")
    record = records[name]
    lines = [f"{name}: {record.width}×{record.height}, {_count(record.boxes, 'box', 'boxes')}."]
    if record.partner:
        lines.append(f"Its infrared partner, {record.partner}, goes wherever it does.")
    if record.source_split:
        lines.append(f"The dataset's own split has it in {record.source_split}.")
    lines.append(_why_there(record, manifest))

    direct = [
        f"  {other} ({records[other].split}): {pair.kind}, {pair.evidence}"
        for pair in manifest.pairs
        if name in (pair.a, pair.b) and (other := pair.b if pair.a == name else pair.a) in records
    ]
    if direct:
        lines += ["", "Linked directly to:", *_capped(direct, _MOST_LISTED, PAIRS)]
    if indirect := _indirect_members(record, manifest):
        lines += ["", "In its group through other images:", *_capped(indirect, _MOST_LISTED, PAIRS)]
    if findings := [f"  {f.severity} {f.code}: {f.message}" for f in manifest.findings if f.image == name]:
        lines += ["", "Findings:", *findings]
    return _printable("\n".join(lines))


def _overview(manifest: Manifest) -> list[str]:
    used = [record for record in manifest.images if record.split != EXCLUDED]
    excluded = len(manifest.images) - len(used)
    sizes = Counter(record.group for record in used)
    kinds = ", ".join(f"{n:,} {kind}" for kind, n in sorted(Counter(p.kind for p in manifest.pairs).items()))
    simulated = manifest.summary.get("settings", {}).get("dataset", {}).get("simulate")
    return [
        *(["Simulated data: rendered scenes."] if simulated else []),
        f"Read {_amount(manifest.images)}; {excluded:,} excluded, leaving {_amount(used)}.",
        f"Linked pairs: {kinds or 'none'}.",
        f"{_count(len(sizes), 'group', 'groups')}, the largest of {max(sizes.values(), default=0):,}.",
    ]


def _split_table(manifest: Manifest) -> list[str]:
    members = [[record for record in manifest.images if record.split == split] for split in SPLITS]
    rows = [("images", list(map(len, members))), ("boxes", [sum(r.boxes for r in m) for m in members])]
    if counts := manifest.summary.get("counts"):
        rows += [(size, [counts[split][size] for split in SPLITS]) for size in ("tiny", "small")]
        classes = manifest.summary["classes"]
        if 1 < len(classes) <= _MOST_LISTED:
            rows += [(name, [counts[s]["classes"][i] for s in SPLITS]) for i, name in enumerate(classes)]
    width = max(len("Clean split"), *(len(name) + 2 for name, _ in rows))
    return [f"{'Clean split':<{width}}" + "".join(f"{split:>17}" for split in SPLITS)] + [
        f"{'  ' + name:<{width}}" + "".join(f"{n:>10,}{n / sum(values):>7.1%}" for n in values)
        for name, values in rows
        if sum(values)
    ]


def _leaks(leaks: dict[str, Any]) -> list[str]:
    if not leaks["leaking_images"]:
        return ["The dataset's own split has no leak: no link crosses it."]
    lines = ["The dataset's own split leaks:"]
    for split in SPLITS[1:]:
        if total := leaks[split]["images"]:
            copies, linked = leaks[split]["copy_in_train"], leaks[split]["linked_to_train"]
            lines.append(
                f"  {copies:,} of {total:,} {split} images ({copies / total:.1%}) have a copy in train"
            )
            lines[-1] += (
                f"; links reach {linked - copies:,} more by file name alone." if linked > copies else "."
            )
    if linked := leaks["test"]["linked_to_val"]:
        lines.append(f"  {linked:,} of {leaks['test']['images']:,} test images are linked to val.")
    removals = ", ".join(f"{n:,} from {split}" for split, n in leaks["repair"].items() if n)
    advice = "`split.use_existing` (--use-existing) applies it."
    if any(2 * leaks["repair"][split] > leaks[split]["images"] for split in SPLITS):
        advice = "That is most of a split: use the clean one instead."
    return [*lines, f"  The smallest repair removes {removals}. {advice}"]


def _findings(findings: Sequence[Finding], severity: str) -> list[str]:
    by_code = defaultdict(list)
    for finding in findings:
        if finding.severity == severity:
            by_code[finding.code].append(finding)
    lines = []
    for code, group in sorted(by_code.items()):
        shown = 1 if code == "cut" else _EXAMPLES[severity]
        examples = [f"    {f.image}: {f.message}" if f.image else f"    {f.message}" for f in group]
        lines += [f"  {code}: {len(group):,}", *(_capped(examples, shown, FINDINGS, "    ") if shown else ())]
    heading = {"error": "Excluded", "warning": "Warnings", "info": f"Notes, in {FINDINGS}"}[severity]
    return [f"{heading}:", *lines] if lines else []


def _why_there(record: ImageRecord, manifest: Manifest) -> str:
    if record.split == EXCLUDED:
        return f"It is excluded: {record.reason or 'see its findings'}."
    if not manifest.summary.get("split_drawn", True):
        return f"It is in group {record.group}. No honest split of this dataset exists."
    size = sum(other.group == record.group and other.split != EXCLUDED for other in manifest.images)
    text = f"It is in {record.split}, " + (
        f"with the rest of group {record.group}, which has {size:,} images and is never divided."
        if size > 1
        else f"alone in group {record.group}."
    )
    settings = manifest.summary.get("settings", {}).get("split")
    if not settings:
        return text
    if settings["use_existing"] and record.source_split == record.split:
        return f"{text} The dataset's own split is kept."
    return f"{text} The group went where it balanced images and boxes best (seed {settings['seed']})."


def _indirect_members(record: ImageRecord, manifest: Manifest) -> list[str]:
    """The group's members beyond the image's own links, nearest first, each with the link that adds it."""
    members = {other.image for other in manifest.images if record.group and other.group == record.group}
    neighbours = defaultdict(list)
    for pair in manifest.pairs:
        if pair.a in members and pair.b in members:
            neighbours[pair.a].append((pair.b, pair.kind))
            neighbours[pair.b].append((pair.a, pair.kind))
    lines, queue, seen = [], [record.image], {record.image}
    for image in queue:
        for other, kind in neighbours[image]:
            if other not in seen:
                seen.add(other)
                queue.append(other)
                if image != record.image:
                    lines.append(f"  {other}, linked to {image} ({kind})")
    return lines


def _capped(lines: list[str], most: int, file: str, indent: str = "  ") -> list[str]:
    return (
        lines if len(lines) <= most else [*lines[:most], f"{indent}and {len(lines) - most:,} more in {file}"]
    )


def _amount(records: Sequence[ImageRecord]) -> str:
    boxes = sum(record.boxes for record in records)
    return f"{_count(len(records), 'image', 'images')} and {_count(boxes, 'box', 'boxes')}"


def _count(number: int, one: str, several: str) -> str:
    return f"{number:,} {one if number == 1 else several}"


def _printable(text: str) -> str:
    """A name from a dataset must not carry a terminal's control codes."""
    return "".join(c if c.isprintable() or c == "\n" else "\ufffd" for c in text)
