import pytest


def box(x1, y1, x2, y2):
    return f"<bndbox><xmin>{x1}</xmin><ymin>{y1}</ymin><xmax>{x2}</xmax><ymax>{y2}</ymax></bndbox>"


def voc(*objects, size=(200, 100)):
    body = "".join(f"<object><name>{name}</name>{inner}</object>" for name, inner in objects)
    return f"<annotation><size><width>{size[0]}</width><height>{size[1]}</height></size>{body}</annotation>"


def test_the_size_comes_from_the_image_and_floats_are_parsed(folder):
    folder.images("JPEGImages/a.jpg")
    folder.text("Annotations/a.xml", "\ufeff" + voc(("person", box(45.5, 10, 60, 30)), size=(0, 0)))
    assert (folder.read().boxes("JPEGImages/a.jpg"), folder.codes) == ([(0, 45.5, 10, 14.5, 20)], [])


def test_a_part_ahead_of_the_persons_own_box_is_ignored(folder):
    folder.images("a.jpg")
    head = f"<part><name>head</name>{box(12, 12, 18, 18)}</part>"
    folder.text("a.xml", voc(("person", head + box(10, 10, 40, 90))))
    assert (folder.read().boxes("a.jpg"), folder.dataset.classes) == ([(0, 10, 10, 30, 80)], ("person",))


def test_image_sets_give_the_split_and_masks_are_no_images(folder):
    folder.images("JPEGImages/a.jpg", "JPEGImages/b.jpg", "SegmentationClass/a.png")
    folder.text("Annotations/a.xml", voc(("person", box(1, 1, 9, 9))))
    folder.text("Annotations/b.xml", voc(("car", box(1, 1, 9, 9))))
    for name, content in {"train": "a\n", "val": "b\n", "trainval": "a\nb\n", "car_val": "b 1\n"}.items():
        folder.text(f"ImageSets/Main/{name}.txt", content)
    folder.text("ImageSets/Layout/train.txt", "b 1\n")
    assert (folder.read().splits, folder.codes) == (
        {"JPEGImages/a.jpg": "train", "JPEGImages/b.jpg": "val"},
        [],
    )
    assert (folder.dataset.classes, folder.boxes("JPEGImages/a.jpg")[0][0]) == (("car", "person"), 1)


def test_m3fd_pairs_take_their_voc_labels(folder):
    folder.images("M3FD_Detection/Vis/00000.png", "M3FD_Detection/Ir/00000.png")
    folder.text("M3FD_Detection/Annotation/00000.xml", voc(("People", box(1, 2, 9, 8))))
    (sample,) = folder.read(classes=["Car", "People"]).dataset.samples
    assert (sample.partner, sample.boxes[0][:5]) == ("M3FD_Detection/Ir/00000.png", (1, 1, 2, 8, 6))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("<annotation>\n<object>", "line 2"),
        ('<!DOCTYPE a [<!ENTITY e "x">]><annotation>&e;</annotation>', "not plain, valid XML"),
        ("<html/>", "VOC's is <annotation>"),
        (voc(("person", box("", 1, 9, 9))), "object 1: <bndbox/xmin> is ''"),
        (voc(("person", box("nan", 1, 9, 9))), "not finite"),
        (voc(("", box(1, 1, 9, 9))), "<name> is missing"),
        (voc(("person", box(1, 1, 9, 9)), size=(400, 200)), "the stated size is 400×200"),
    ],
)
def test_a_bad_file_excludes_its_image_and_says_why(folder, text, cause):
    folder.images("a.jpg")
    folder.text("a.xml", text)
    assert [severity for _, severity, _ in folder.read().codes] == ["error"]
    assert folder.messages.startswith("a.xml")
    assert cause in folder.messages
