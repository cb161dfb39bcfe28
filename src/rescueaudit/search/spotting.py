"""A detector's people in a flight's photos and videos, in the pixels of their cameras."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from rescueaudit.audit.workers import Progress
from rescueaudit.datasets.photos import Frame, Photos, Unread, list_photos
from rescueaudit.errors import InputError
from rescueaudit.geolocation.detections import Detections
from rescueaudit.geolocation.frames import Frames
from rescueaudit.geolocation.geodesy import Indices
from rescueaudit.geolocation.rays import are_people
from rescueaudit.inference.search import Findings, Searched, Searcher
from rescueaudit.search.imagery import box_scale, split_files
from rescueaudit.settings.detect import DetectSettings


@dataclass(frozen=True)
class Spotted:
    detections: Detections
    searched: Indices
    """The frames that the detector looked at."""
    unread: list[str]
    """Why each of the other chosen ones was not."""
    shrinking: float
    """The most pixels of a camera that went into one of the network's."""


def spot_people(
    frames: Frames,
    chosen: Indices,
    unplaced: Mapping[str, Path],
    checkpoint: Path,
    settings: DetectSettings,
    progress: Progress,
    *,
    person_class: str | None = None,
    module: Path | None = None,
    infrared: Path | None = None,
) -> Spotted:
    """Search the `chosen` frames, and the photos `unplaced`, which have no pose but may show someone."""
    photos, videos = split_files(frames, chosen.tolist())
    if not photos and not videos:
        raise InputError(
            f"--model needs the pictures, and {frames.images[0]!r} was not found. Put the photos beside the "
            "frames CSV or the video beside its subtitles, or name their folder with --images."
        )
    searcher = Searcher(checkpoint, settings, module)
    people = _person_classes(searcher.card.classes, person_class, checkpoint)

    named = {frames.images[index]: path for index, path in photos.items()} | dict(unplaced)
    if infrared and len(videos) + bool(named) > 1:
        raise InputError("--infrared serves one video, or photos alone. Search each video by itself.")

    def pictures() -> Iterator[Frame | Unread]:
        if named:
            yield from searcher.photos(Photos(named, _partners(named, infrared) if infrared else {}))
        for video, indices in videos.items():
            for frame in searcher.video(video, infrared, indices):
                yield replace(frame, name=frames.images[indices[int(frame.name.rpartition("#")[2])]])

    index_of = {frames.images[index]: index for index in chosen.tolist()}
    unread = [f"{name} was not found." for name, index in index_of.items() if frames.paths[index] is None]
    found: list[Searched] = []
    searched, shrinking = [], 1.0
    for done, result in enumerate(searcher.search(pictures()), start=1):
        progress("Searching", done, len(chosen) + len(unplaced))
        if isinstance(result, Unread):
            unread.append(result.reason)
            continue
        image = result[0]
        rows = image.rows[np.isin(image.rows[:, 5], people)]
        if image.name in index_of:
            scale = box_scale(frames, index_of[image.name], (image.width, image.height))
            rows[:, :4] *= scale
            input_px = searcher.card.image_size
            view_px = max(image.width, image.height) if image.views == 1 else settings.tile or input_px
            shrinking = max(shrinking, scale[0] * max(view_px / input_px, 1))
            searched.append(index_of[image.name])
        found.append(replace(image, rows=rows))
    if not searched:
        raise InputError(f"No picture could be searched. {unread[-1]}")
    detections = Findings(found, [], ["person"] * len(searcher.card.classes)).detections
    return Spotted(detections, np.sort(searched), unread, float(shrinking))


def _partners(photos: Mapping[str, Path], infrared: Path) -> dict[str, Path]:
    """The infrared image of each photo that has one, paired as `rescueaudit detect` pairs them."""
    if not infrared.exists():
        raise InputError(f"--infrared: {infrared} does not exist. Check the path.")
    listed = list_photos(Path(os.path.commonpath([path.absolute() for path in photos.values()])), infrared)
    by_path = {listed.visible[name]: partner for name, partner in listed.infrared.items()}
    return {name: by_path[path.absolute()] for name, path in photos.items() if path.absolute() in by_path}


def _person_classes(classes: list[str], named: str | None, checkpoint: Path) -> Indices:
    people = np.flatnonzero([name == named for name in classes] if named else are_people(classes))
    if not len(people):
        raise InputError(
            f"{checkpoint} has no class {f'`{named}`' if named else 'for people'}: it detects "
            f"{', '.join(classes)}. Give another model, or name the class with --person-class."
        )
    return people
