"""What the audit keeps of each image file: its hashes, a thumbnail and its local features."""

import hashlib
import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from rescueaudit.audit.cache import Store, open_store
from rescueaudit.audit.features import Features, extract_features
from rescueaudit.audit.workers import Progress, map_in_order
from rescueaudit.datasets.images import decode_image, upright
from rescueaudit.errors import InputError

THUMBNAIL_SIDE = 32
_HASH_SIDE = 8


class Fingerprint(NamedTuple):
    """One file. `phash` is empty if it cannot be decoded, and `sha256` too if it cannot be read."""

    sha256: str
    phash: str
    problem: str | None
    """Why the file cannot be decoded, naming it by its path within the dataset."""
    thumbnail: bytes = b""
    """The grey pixels that `phash` is computed from, `THUMBNAIL_SIDE` on each side."""


@dataclass(frozen=True)
class Fingerprints(Mapping[str, Fingerprint]):
    """Fingerprints by path within the dataset. Local features stay on disk until they are needed."""

    root: Path
    by_image: Mapping[str, Fingerprint]

    def __getitem__(self, image: str) -> Fingerprint:
        return self.by_image[image]

    def __iter__(self) -> Iterator[str]:
        return iter(self.by_image)

    def __len__(self) -> int:
        return len(self.by_image)

    def subset(self, images: Sequence[str]) -> "Fingerprints":
        """The fingerprints of these images alone."""
        return Fingerprints(self.root, {image: self[image] for image in images})

    def thumbnail(self, image: str) -> np.ndarray:
        return np.frombuffer(self[image].thumbnail, np.uint8).reshape(THUMBNAIL_SIDE, THUMBNAIL_SIDE)

    def features(self, image: str, store: Store) -> Features:
        """The image's local features, from the store or else from its file."""
        sha256 = self[image].sha256
        if data := store.get(f"features {sha256}"):
            return Features.from_bytes(data)
        content = _read(self.root / image)
        if hashlib.sha256(content).hexdigest() != sha256:
            raise InputError(f"{self.root / image} changed during the audit. Run it again.")
        pixels, orientation = decode_image(self.root / image, content)
        return _store_features(pixels.convert("L"), orientation, sha256, store)


def fingerprint_images(
    root: Path, images: Sequence[str], *, features: bool, cache: Path, threads: int, progress: Progress
) -> Fingerprints:
    """Fingerprint `images`, given as paths within `root`, decoding each new or changed file once.

    With `features`, local features are extracted from the same decoding and kept in the `cache` folder.
    """
    with open_store(cache) as store:
        keys = {image: _file_key(root, image) for image in images}
        found = {image: _from_bytes(data) for image, key in keys.items() if key and (data := store.get(key))}
        missing = [image for image in keys if image not in found]
        fresh = map_in_order(lambda image: _fingerprint(root, image, features, store), missing, threads)
        for image, fingerprint in zip(missing, fresh, strict=True):
            found[image] = fingerprint
            if fingerprint.sha256 and (key := keys[image]):
                store.put(key, _to_bytes(fingerprint))
            progress("Reading images", len(found), len(keys))
    return Fingerprints(root, {image: found[image] for image in keys})


def _file_key(root: Path, image: str) -> str | None:
    """A key that changes with the file. Unlike the modification time, the change time cannot be set back."""
    try:
        status = (root / image).stat()
    except OSError:
        return None
    return f"file {image} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns} {status.st_ino}"


def _fingerprint(root: Path, image: str, features: bool, store: Store) -> Fingerprint:
    sha256 = ""
    try:
        content = _read(root / image)
        sha256 = hashlib.sha256(content).hexdigest()
        pixels, orientation = decode_image(root / image, content)
    except InputError as error:
        return Fingerprint(sha256, "", str(error).replace(str(root / image), image))
    grey = pixels.convert("L")
    if features:
        _store_features(grey, orientation, sha256, store)
    thumbnail = np.asarray(grey.resize((THUMBNAIL_SIDE, THUMBNAIL_SIDE), Image.Resampling.LANCZOS))
    return Fingerprint(sha256, _perceptual_hash(thumbnail), None, thumbnail.tobytes())


def _read(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"{path} cannot be read ({error.strerror}). Replace or remove it.") from None


def _store_features(grey: Image.Image, orientation: int, sha256: str, store: Store) -> Features:
    features = extract_features(np.asarray(upright(grey, orientation)))
    store.put(f"features {sha256}", features.to_bytes())
    return features


def _perceptual_hash(thumbnail: np.ndarray) -> str:
    """Which of the 8 × 8 lowest cosine-transform coefficients lie above their median, as 16 hex digits."""
    # SciPy's transform rounds ties as imagehash does. A run served from the cache never imports it.
    from scipy.fft import dct

    low = dct(dct(thumbnail, axis=0), axis=1)[:_HASH_SIDE, :_HASH_SIDE]
    return np.packbits(low > np.median(low)).tobytes().hex()


def _to_bytes(fingerprint: Fingerprint) -> bytes:
    return json.dumps(fingerprint[:3]).encode() + b"\n" + fingerprint.thumbnail


def _from_bytes(data: bytes) -> Fingerprint:
    text, _, thumbnail = data.partition(b"\n")
    sha256, phash, problem = json.loads(text)
    return Fingerprint(sha256, phash, problem, thumbnail)
