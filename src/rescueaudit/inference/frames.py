"""The photos of a folder, one after another, with their infrared partners."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from rescueaudit.datasets.images import is_image_name, read_image
from rescueaudit.datasets.infrared import pair_images
from rescueaudit.datasets.listing import list_files
from rescueaudit.errors import InputError
from rescueaudit.inference.engine import Pixels


@dataclass(frozen=True)
class Frame:
    name: str
    visible: Pixels
    infrared: Pixels | None = None


@dataclass(frozen=True)
class Unread:
    """An image that could not be searched, which is not the same as an empty one."""

    name: str
    reason: str


@dataclass(frozen=True)
class Photos:
    """Files by name."""

    visible: Mapping[str, Path]
    infrared: Mapping[str, Path] = field(default_factory=dict)
    """Under the names of their visible partners."""
    unused: tuple[str, ...] = ()
    """The names of infrared images without a partner."""


def list_photos(place: Path, infrared: Path | None = None) -> Photos:
    """The image `place`, or the images below it. Unless given, infrared ones are known by their folder."""
    if not place.is_dir():
        if infrared is None or infrared.is_file():
            return Photos({place.name: place}, {place.name: infrared} if infrared else {})
        root, names = place.parent, [place.name]
    else:
        root, names = place, list(filter(is_image_name, list_files(place, place)))
    if infrared and infrared.resolve() == root.resolve():
        files = {name: root / name for name in names}
        return Photos(files, files)
    # Paths are joined as they are written, since `..` leaves a linked folder by another way.
    given = list(filter(is_image_name, list_files(infrared.resolve(), root.resolve()))) if infrared else None
    _, partners, findings = pair_images(names, given)
    orphans = [finding.image for finding in findings if finding.code == "orphan-infrared"]
    thermal = set(given or ()) | set(partners.values()) | set(orphans)
    return Photos(
        {name: root / name for name in names if name not in thermal},
        {name: root / partner for name, partner in partners.items()},
        tuple(orphans) if place.is_dir() else (),
    )


def read_photos(photos: Photos, with_infrared: bool) -> Iterator[Frame | Unread]:
    for name, path in photos.visible.items():
        partner = photos.infrared.get(name) if with_infrared else None
        try:
            yield Frame(name, read_image(path), read_image(partner) if partner else None)
        except InputError as error:
            yield Unread(name, str(error))
