import os

import numpy as np
import pytest
import torch

from rescueaudit.errors import InputError
from rescueaudit.models.network import build_network, fused
from rescueaudit.models.parts import DEFAULT_CFG
from rescueaudit.models.pretrained import weights_file
from rescueaudit.models.registry import PUBLISHED_WEIGHTS
from rescueaudit.models.transfer import transfer_weights


def save_like_ultralytics(path, classes):
    """The official files pickle a whole half-precision model, beside its training record."""
    network = build_network("yolo11n", classes)
    for tensor in network.state_dict().values():
        if tensor.is_floating_point():
            tensor.uniform_(0.1, 1)
    network.args = DEFAULT_CFG
    record = {"epoch": -1, "ema": None, "train_metrics": {"fitness": np.float64(0.4)}, "train_args": {"a": 1}}
    torch.save({"model": network.half(), **record}, path)
    return network.float()


def test_the_moved_head_is_remapped(tmp_path):
    source, target = save_like_ultralytics(tmp_path / "it's.pt", 1), build_network("lmf-yolo", 1)
    report = transfer_weights(tmp_path / "it's.pt", target).report
    for index in (0, 22, -1):
        expected, actual = source.model[index].state_dict(), target.model[index].state_dict()
        assert all(torch.equal(expected[key], actual[key]) for key in expected)
    # The paper's counts: 378 tensors directly, and 121 remapped.
    assert (report["transferred_tensors"], report["remapped_tensors"]) == (499, 121)
    assert (report["source_head_layer"], report["target_head_layer"]) == (23, 27)
    assert {name.split(".")[1] for name in report["fresh_tensors"]} == {"23", "24", "25", "26"}


@pytest.mark.parametrize("architecture", ["yolo11n", "lmf-yolo"])
def test_eighty_classes_give_one_class_all_but_the_class_branch(tmp_path, architecture):
    source, target = save_like_ultralytics(tmp_path / "coco.pt", 80), build_network(architecture, 1)
    transfer = transfer_weights(tmp_path / "coco.pt", target)
    assert transfer.report["transferred_tensors"] == 448
    assert torch.equal(target.model[-1].cv2[2][2].weight, source.model[-1].cv2[2][2].weight)
    transfer.verify(target)
    with pytest.raises(RuntimeError, match="did not reach"):
        transfer.verify(build_network(architecture, 1))


def test_weights_of_another_network_are_refused(tmp_path):
    torch.save(fused(build_network("yolo11n", 1)).state_dict(), tmp_path / "fused.pt")
    torch.save(torch.nn.Linear(2, 2).state_dict(), tmp_path / "other.pt")
    (tmp_path / "text.pt").write_text("not found")
    for name, message in (("fused", "does not fit"), ("other", "no YOLO layers"), ("text", "damaged")):
        with pytest.raises(InputError, match=message):
            transfer_weights(tmp_path / f"{name}.pt", build_network("yolo11n", 1))


@pytest.mark.parametrize("function", [os.mkdir, np.zeros(1).tofile])
def test_nothing_that_a_pickle_names_is_run(tmp_path, function):
    class Call:
        def __reduce__(self):
            return function, (str(tmp_path / "made"),)

    torch.save({"model": Call()}, tmp_path / "a.pt")
    with pytest.raises(InputError):
        transfer_weights(tmp_path / "a.pt", build_network("yolo11n", 1))
    assert not (tmp_path / "made").exists()


def test_published_weights_are_downloaded_once(tmp_path, monkeypatch):
    published = tmp_path / "published.pt"
    monkeypatch.setitem(PUBLISHED_WEIGHTS, "yolo11n.pt", published.as_uri())
    published.write_text("<html>Sign in</html>")
    with pytest.raises(InputError, match=r"Cannot download.*`train\.weights` to none"):
        weights_file("yolo11n.pt", tmp_path / "downloads")
    torch.save({"a": torch.ones(1)}, published)
    content = published.read_bytes()
    weights_file("yolo11n.pt", tmp_path / "downloads")
    published.unlink()
    assert weights_file("yolo11n.pt", tmp_path / "downloads").read_bytes() == content


def test_a_fourth_channel_starts_as_the_mean_of_the_three(tmp_path):
    source, target = save_like_ultralytics(tmp_path / "coco.pt", 80), build_network("yolo11n-4ch", 1)
    assert transfer_weights(tmp_path / "coco.pt", target).report["transferred_tensors"] == 448
    colour, kernel = source.model[0].conv.weight, target.model[0].conv.weight
    assert torch.equal(kernel[:, :3], colour)
    assert torch.allclose(kernel[:, 3], colour.mean(dim=1), atol=1e-3)


def test_both_streams_of_yolov11_rgbt_start_as_yolo11n(tmp_path):
    source, target = save_like_ultralytics(tmp_path / "coco.pt", 80), build_network("yolov11-rgbt", 1)
    fresh = transfer_weights(tmp_path / "coco.pt", target).report["fresh_tensors"]
    assert {name.split(".")[1] for name in fresh} == {str(len(target.model) - 1)}
    grey = torch.rand(1, 1, 32, 32)
    visible, infrared = (target.model[i] for i, origin in target.yolo11n_layers.items() if origin == 0)
    expected = source.model[0].conv(grey.expand(1, 3, 32, 32))
    assert torch.allclose(infrared.conv(grey), expected, atol=1e-4)
    assert torch.equal(visible.conv.weight, source.model[0].conv.weight)


def test_afc_det_takes_its_own_weights_and_refuses_yolo11ns(tmp_path):
    source, target = build_network("afc-det", 6), build_network("afc-det", 1)
    torch.save(source.state_dict(), tmp_path / "own.pt")
    fresh = transfer_weights(tmp_path / "own.pt", target).report["fresh_tensors"]
    assert len(fresh) == 6  # the last convolution of each level's class branch
    save_like_ultralytics(tmp_path / "coco.pt", 80)
    with pytest.raises(InputError, match="does not fit"):
        transfer_weights(tmp_path / "coco.pt", target)
