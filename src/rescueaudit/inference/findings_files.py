"""What `rescueaudit detect` writes: the detections, the list of images, and previews."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from rescueaudit.csvfiles import write_csv
from rescueaudit.datasets.photos import Frame, Unread
from rescueaudit.errors import InputError
from rescueaudit.geolocation.detections import write_detections
from rescueaudit.inference.previews import write_preview
from rescueaudit.inference.search import Findings, Searched
from rescueaudit.textfiles import read_json, write_json

FORMAT_VERSION = 1
CSV, COCO, IMAGES, PREVIEWS = "detections.csv", "detections.json", "searched.csv", "previews"


def prepare_folder(out: Path, sources: Iterable[Path]) -> None:
    """Refuse a folder among the user's images, or with files that another tool wrote under these names."""
    for source in sources:
        if source.is_dir() and out.resolve().is_relative_to(source.resolve()):
            raise InputError(f"{out} is inside {source}, among the images. Choose a folder outside it.")
        if source.resolve().is_relative_to((out / PREVIEWS).resolve()):
            raise InputError(f"{source} is where the previews would go. Choose another output folder.")
    if _earlier_record(out) is None:
        for name in (CSV, COCO, IMAGES):
            if (out / name).exists():
                raise InputError(
                    f"{out / name} is not a result of `detect`. Move it, or choose another folder."
                )
    out.mkdir(parents=True, exist_ok=True)


def with_previews(
    results: Iterable[tuple[Searched, Frame] | Unread], out: Path, classes: Sequence[str]
) -> Iterator[tuple[Searched, Frame] | Unread]:
    """Pass the results on, and draw each image in which something was found."""
    for result in results:
        if not isinstance(result, Unread) and len(result[0].rows):
            image, frame = result
            write_preview(_preview(out, image.name), frame.visible, image.rows, classes)
        yield result


def write_findings(out: Path, findings: Findings, method: Mapping[str, Any], previews: bool) -> None:
    """Write the three files, and remove the previews of an earlier search that this one did not redraw."""
    drawn = [image.name for image in findings.searched if previews and len(image.rows)]
    for name in set((_earlier_record(out) or {}).get("previews", ())).difference(drawn):
        if (stale := _preview(out, name)).resolve().is_relative_to((out / PREVIEWS).resolve()):
            stale.unlink(missing_ok=True)
    unread = [{"file_name": image.name, "reason": image.reason} for image in findings.unread]
    info = {"format_version": FORMAT_VERSION, **method, "not_searched": unread, "previews": drawn}
    write_json(out / COCO, {"info": {"rescueaudit_detect": info}, **_as_coco(findings)}, compact=True)
    write_detections(out / CSV, findings.detections)
    write_csv(
        out / IMAGES,
        ("image", "status", "detections", "width", "height", "views", "reason"),
        [[image.name, "not-searched", None, None, None, None, image.reason] for image in findings.unread]
        + [[i.name, "searched", len(i.rows), i.width, i.height, i.views, ""] for i in findings.searched],
    )


def _as_coco(findings: Findings) -> dict[str, Any]:
    images, boxes = [], list[dict[str, Any]]()
    for image_id, image in enumerate(findings.searched, 1):
        images.append({"id": image_id, "file_name": image.name, "width": image.width, "height": image.height})
        for x1, y1, x2, y2, score, kind in image.rows.tolist():
            boxes.append(
                {
                    "id": len(boxes) + 1,
                    "image_id": image_id,
                    "category_id": int(kind) + 1,
                    "bbox": [x1, y1, round(x2 - x1, 3), round(y2 - y1, 3)],
                    "area": round((x2 - x1) * (y2 - y1), 3),
                    "iscrowd": 0,
                    "score": score,
                }
            )
    categories = [{"id": index, "name": name} for index, name in enumerate(findings.classes, 1)]
    return {"images": images, "categories": categories, "annotations": boxes}


def _earlier_record(out: Path) -> dict[str, Any] | None:
    try:
        return dict(read_json(out / COCO)["info"]["rescueaudit_detect"])
    except (InputError, KeyError, TypeError, ValueError):
        return None


def _preview(out: Path, name: str) -> Path:
    """The name keeps its suffix, so that a.png and a.jpg do not share a preview."""
    return out / PREVIEWS / f"{name}.jpg"
