"""Pascal VOC labels: one XML file per image."""

from collections.abc import Mapping
from pathlib import Path
from xml.etree.ElementTree import Element

from defusedxml import ElementTree

from rescueaudit.datasets.boxes import Labels, LabelSet
from rescueaudit.datasets.dataset import Box
from rescueaudit.errors import InputError
from rescueaudit.limits import MAX_LABEL_BYTES, refuse_larger
from rescueaudit.spelling import NameIndex, composed, folded


def read_voc(root: Path, files: Mapping[str, str], names: tuple[str, ...] | None) -> LabelSet:
    """Read each image's XML file. Without `names`, the classes are those found, in alphabetical order."""
    classes = _Classes(names or ())
    labels = {image: _read_file(root, file, classes) for image, file in files.items()}
    if not names:
        names = tuple(sorted(classes.indices))
        final = {classes.indices[name]: index for index, name in enumerate(names)}
        for entry in labels.values():
            entry.boxes = [(at, box._replace(class_index=final[box.class_index])) for at, box in entry.boxes]
    return LabelSet(names, labels)


class _Classes:
    """The given names, found in any spelling. Without any, the names so far, each in one spelling."""

    def __init__(self, given: tuple[str, ...]) -> None:
        self.indices = {composed(name): index for index, name in enumerate(given)}
        self._given = NameIndex(given) if given else None
        self._spellings: dict[str, tuple[str, Path]] = {}

    def index(self, name: str, path: Path) -> int:
        if not name:
            raise ValueError("<name> is missing or empty. Name the class.")
        if name in self.indices:
            return self.indices[name]
        if self._given:
            if (index := self._given.find(name)) is None:
                raise ValueError(f"`{name}` is not among the class names. Correct it, or add the name.")
            return index
        first, first_path = self._spellings.setdefault(folded(name), (name, path))
        if first != name:
            raise InputError(
                f"{path} has the class {name!r}, and {first_path} has {first!r}. List the classes in "
                "`dataset.classes` (--classes): one spelling joins the two, and both keep them apart."
            )
        return self.indices.setdefault(name, len(self.indices))


def _read_file(root: Path, file: str, classes: _Classes) -> Labels:
    labels = Labels(file)
    try:
        refuse_larger(root / file, MAX_LABEL_BYTES)
        annotation = ElementTree.fromstring((root / file).read_bytes().lstrip())
    except InputError as error:
        labels.problems.append(("", str(error).replace(str(root / file), "the file")))
        return labels
    except OSError as error:
        labels.problems.append(("", f"cannot be read ({error.strerror})."))
        return labels
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        labels.problems.append(("", f"not plain, valid XML ({error}). Correct it, and save it as UTF-8."))
        return labels
    if annotation.tag.lower() != "annotation":
        labels.problems.append(("", f"the top element is <{annotation.tag}>. VOC's is <annotation>."))
        return labels
    for element in annotation.iter():
        element.tag = element.tag.lower()

    try:
        size = (_number(annotation, "size/width"), _number(annotation, "size/height"))
        labels.stated_size = size if min(size) > 0 else None
    except ValueError:
        labels.stated_size = None
    for number, element in enumerate(annotation.iter("object"), 1):
        try:
            x1, y1, x2, y2 = (_number(element, f"bndbox/{tag}") for tag in ("xmin", "ymin", "xmax", "ymax"))
            index = classes.index(composed(element.findtext("name") or "").strip(), root / file)
            box = Box(index, x1, y1, x2 - x1, y2 - y1)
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
