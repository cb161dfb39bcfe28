"""Pascal VOC labels: one XML file per image."""

from collections.abc import Mapping
from pathlib import Path
from xml.etree.ElementTree import Element

from defusedxml import ElementTree

from rescueaudit.datasets.boxes import Labels, LabelSet
from rescueaudit.datasets.dataset import Box


def read_voc(root: Path, files: Mapping[str, str], names: tuple[str, ...] | None) -> LabelSet:
    """Read each image's XML file. Without `names`, the classes are those found, in alphabetical order."""
    seen = {name: index for index, name in enumerate(names or ())}
    labels = {image: _read_file(root, file, seen, closed=bool(names)) for image, file in files.items()}
    if not names:
        names = tuple(sorted(seen))
        final = {seen[name]: index for index, name in enumerate(names)}
        for entry in labels.values():
            entry.boxes = [(at, box._replace(class_index=final[box.class_index])) for at, box in entry.boxes]
    return LabelSet(names, labels)


def _read_file(root: Path, file: str, classes: dict[str, int], *, closed: bool) -> Labels:
    """Adds new names to `classes`, unless the list is `closed`."""
    labels = Labels(file)
    try:
        annotation = ElementTree.fromstring((root / file).read_bytes().lstrip())
    except OSError as error:
        labels.problems.append(("", f"cannot be read ({error.strerror})."))
        return labels
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        labels.problems.append(("", f"not plain, valid XML ({error}). Correct it, and save it as UTF-8."))
        return labels
    if annotation.tag.lower() != "annotation":
        labels.problems.append(("", f"the top element is <{annotation.tag}>. VOC's is <annotation>."))
        return labels

    try:
        size = (_number(annotation, "size/width"), _number(annotation, "size/height"))
        labels.stated_size = size if min(size) > 0 else None
    except ValueError:
        labels.stated_size = None
    for number, element in enumerate(annotation.iter("object"), 1):
        try:
            name = (element.findtext("name") or "").strip()
            if not name:
                raise ValueError("<name> is missing or empty. Name the class.")
            if closed and name not in classes:
                raise ValueError(f"`{name}` is not among the class names. Correct it, or add the name.")
            x1, y1, x2, y2 = (_number(element, f"bndbox/{tag}") for tag in ("xmin", "ymin", "xmax", "ymax"))
            box = Box(classes.setdefault(name, len(classes)), x1, y1, x2 - x1, y2 - y1)
            labels.boxes.append((f"object {number}", box))
        except ValueError as error:
            labels.problems.append((f"object {number}", str(error)))
    return labels


def _number(element: Element, path: str) -> float:
    text = element.findtext(path)
    try:
        return float(text or "")
    except ValueError:
        state = "is missing" if text is None else f"is {text.strip()[:40]!r}"
        raise ValueError(f"<{path}> {state}. Write a plain number, such as 45.5.") from None
