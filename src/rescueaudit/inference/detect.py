"""`rescueaudit detect`: from a folder, a photo or a video to a folder of results."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rescueaudit.datasets.photos import Frame, Photos, Unread, is_video_name, list_photos
from rescueaudit.datasets.video import Video
from rescueaudit.digests import file_digest
from rescueaudit.errors import InputError
from rescueaudit.inference.findings_files import prepare_folder, with_previews, write_findings
from rescueaudit.inference.search import Findings, Searched, Searcher
from rescueaudit.settings.detect import DetectSettings

Progress = Callable[[str, int, int], None]


@dataclass(frozen=True)
class Outcome:
    findings: Findings
    method: dict[str, Any]
    """The checkpoint, threshold, engine and tiling, as stored in the COCO file."""
    notes: list[str]


def detect_into(
    out: Path,
    images: Path,
    checkpoint: Path,
    settings: DetectSettings,
    *,
    infrared: Path | None = None,
    module: Path | None = None,
    every: int = 1,
    previews: bool = True,
    progress: Progress = lambda *_: None,
) -> Outcome:
    """Search the photo or video `images`, or the photos and videos below that folder."""
    sources = [place for place in (images, infrared) if place]
    for place in sources:
        if not place.exists():
            raise InputError(f"{place} does not exist. Check the path.")
    searcher = Searcher(checkpoint, settings, module)
    if images.is_file() and is_video_name(images):
        listed = Photos({}, videos={images.name: images})
        frames = searcher.video(images, infrared, every=every)
    else:
        listed = list_photos(images, infrared)
        if not (listed.visible or listed.videos or listed.unusable):
            raise InputError(f"{images} holds no image or video, such as a JPEG, PNG, TIFF or MP4 file.")
        if infrared and not listed.infrared:
            raise InputError(f"No image in {infrared} has the name of one in {images}, so none is paired.")
        frames = searcher.photos(listed, every)
    prepare_folder(out, sources)

    results = _counted(searcher.search(frames), _expected(listed, every), progress)
    findings = searcher.collect(with_previews(results, out, searcher.card.classes) if previews else results)
    if not findings.searched:
        raise InputError(f"Nothing in {images} could be searched. {findings.unread[0].reason}")
    method = {
        "checkpoint_sha256": file_digest(checkpoint),
        "threshold": searcher.finder.threshold,
        "engine": searcher.finder.engine.name,
        "precision": searcher.finder.engine.precision,
        "tiling": settings.tiling,
        "tile": settings.tile or searcher.card.image_size,
        "overlap": settings.overlap,
        "every": every,
        "translated": bool(settings.translator) and searcher.card.inputs != "rgb",
    }
    write_findings(out, findings, method, previews)
    return Outcome(findings, method, _notes(searcher, settings, listed, infrared))


def _expected(listed: Photos, every: int) -> int:
    total = len(listed.visible) + len(listed.unusable)
    for path in listed.videos.values():
        with suppress(InputError), Video(path) as video:
            total += -(-video.length // every)
    return total


def _counted(
    results: Iterable[tuple[Searched, Frame] | Unread], total: int, progress: Progress
) -> Iterator[tuple[Searched, Frame] | Unread]:
    for done, result in enumerate(results, 1):
        progress("Searching", done, max(done, total))
        yield result


def _notes(searcher: Searcher, settings: DetectSettings, listed: Photos, infrared: Path | None) -> list[str]:
    notes = []
    if settings.threshold is None and searcher.card.search_threshold is None:
        notes.append("This model found nothing on validation, so it has no search threshold of its own.")
    if searcher.card.inputs == "rgb" and (listed.thermal or infrared or settings.translator):
        notes.append("This model takes visible images only, so no infrared image was used.")
    return notes
