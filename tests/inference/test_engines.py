import subprocess
import sys

import numpy as np
import pytest
import torch

from rescueaudit.errors import InputError
from rescueaudit.inference import convert, openvino_runtime
from rescueaudit.inference.deploy import Model, open_engine
from rescueaudit.inference.detector import Detector
from rescueaudit.inference.engine_cache import cached
from rescueaudit.inference.finder import Finder
from rescueaudit.inference.openvino_engine import OpenVinoEngine
from rescueaudit.settings.detect import DetectSettings
from rescueaudit.settings.evaluation import EvaluateSettings

CPU = DetectSettings(device="cpu", precision="fp32", threads=1)
BRANCHING = """
from rescueaudit.models.network import build_network

def build(classes):
    network = build_network("yolo11n", classes)
    network.model[0].register_forward_hook(lambda _, x, y: y if x[0].sum() > 0 else -y)
    return network
"""


@pytest.fixture(scope="module")
def model(checkpoint):
    return Model(checkpoint, use_cache=False)


def everything(engine, squares):
    return np.array(list(engine.candidates(squares, 0)))


def test_openvino_gives_torchs_box_at_every_anchor(model, scene):
    assert len(model.graphs(1)) == 4  # the body, and three box branches
    squares = [scene, scene[::-1].copy()]
    expected = everything(model.engine("torch", "cpu", "fp32", 1), squares)
    assert abs(expected[0] - expected[1])[:, :4].max() > 0.1
    np.testing.assert_allclose(everything(open_engine(model, CPU), squares), expected, atol=2e-3)


def test_an_image_that_is_not_tiled_gets_the_studys_predictions(model, scene):
    image, threshold = np.ascontiguousarray(scene[:41].repeat(2, axis=0).repeat(2, axis=1)), 0.001
    expected = Detector(model.network, 64, EvaluateSettings(confidence=threshold), "cpu").detect(image)
    expected[:, 2:4] += expected[:, :2]
    assert len(expected) > 1
    np.testing.assert_allclose(
        Finder(open_engine(model, CPU), 64, threshold).find(image), expected, atol=0.01
    )


def test_images_side_by_side_keep_their_order_and_repeat_exactly(model, scene):
    squares = [np.roll(scene, shift, axis=1) for shift in range(11)]
    first, second = (everything(OpenVinoEngine(model.graphs(1), "fp32", 2), squares) for _ in range(2))
    np.testing.assert_array_equal(first, second)
    np.testing.assert_allclose(first, everything(open_engine(model, CPU), squares), atol=2e-3)


def test_four_channels(make_checkpoint, scene):
    model = Model(make_checkpoint("afc-det", "rgb-ir"))
    square = np.dstack([scene, scene[::-1, :, 0]])
    expected = everything(model.engine("torch", "cpu", "fp32", 1), [square])
    np.testing.assert_allclose(everything(open_engine(model, CPU), [square]), expected, atol=5e-3)


def test_bf16_is_asked_for_only_where_it_is_native(model, scene, monkeypatch):
    asked, core = [], openvino_runtime.core()

    class Spy:
        read_model = staticmethod(core.read_model)

        def compile_model(self, graph, device, options):
            asked.append(options["INFERENCE_PRECISION_HINT"])
            return core.compile_model(graph, device, options)

    model.graphs(1)
    monkeypatch.setattr(openvino_runtime, "core", Spy)
    monkeypatch.setattr(openvino_runtime, "has_bf16", lambda: True)
    engine = open_engine(model, DetectSettings(device="cpu"))
    assert np.isfinite(everything(engine, [scene])).all()
    assert (engine.precision, asked) == ("bf16", ["f32", "f32", "f32", "bf16"])
    monkeypatch.setattr(openvino_runtime, "has_bf16", lambda: False)
    assert open_engine(model, DetectSettings(device="cpu")).precision == "fp32"
    with pytest.raises(InputError, match="no native bf16"):
        open_engine(model, DetectSettings(device="cpu", precision="bf16"))


def test_a_network_that_converts_wrongly_runs_in_torch(make_checkpoint, tmp_path, capsys, cache_folder):
    (module := tmp_path / "mine.py").write_text(BRANCHING)
    checkpoint = make_checkpoint(str(module))
    assert open_engine(Model(checkpoint, module), CPU).name == "torch"
    assert "does not give torch's boxes" in capsys.readouterr().err
    assert not cache_folder.exists()
    with pytest.raises(InputError, match="--module"):
        open_engine(Model(checkpoint), CPU)


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine without CUDA")
def test_tensorrt_is_refused_without_cuda(model):
    with pytest.raises(InputError, match="needs CUDA"):
        convert.to_tensorrt(model.network, model.card, "fp16")


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs CUDA")
@pytest.mark.parametrize("precision", ["fp32", "fp16"])
def test_tensorrt_gives_torchs_boxes(model, scene, precision):
    pytest.importorskip("tensorrt")
    found = everything(model.engine("tensorrt", "cuda", precision, 1), [scene])
    np.testing.assert_allclose(found, everything(model.engine("torch", "cpu", "fp32", 1), [scene]), atol=1)


def test_the_cache_follows_content_and_survives_damage(tmp_path, cache_folder):
    (file := tmp_path / "weights").write_bytes(b"one")
    assert cached(file, "x", lambda: [b"first", b"part"]) == [b"first", b"part"]
    assert cached(file.rename(tmp_path / "moved"), "x", lambda: [b"again"]) == [b"first", b"part"]
    (entry,) = cache_folder.iterdir()
    entry.write_bytes(entry.read_bytes().replace(b"first", b"fir5t"))
    assert cached(tmp_path / "moved", "x", lambda: [b"repaired"]) == [b"repaired"]
    for number in range(20):
        file.write_text(str(number))
        assert cached(file, "x", lambda: [file.read_bytes()]) == [file.read_bytes()]
    assert len(list(cache_folder.iterdir())) == 16


def test_a_cache_that_cannot_be_written_is_done_without(tmp_path, cache_folder):
    cache_folder.parent.write_text("a file in the folder's place")
    assert cached(cache_folder.parent, "x", lambda: [b"made"]) == [b"made"]


def test_a_cached_network_runs_without_torch_and_without_telemetry(model, cache_folder):
    cached(model.checkpoint, "OpenVINO", lambda: model.graphs(1))
    code = """
import pathlib, sys, numpy
from rescueaudit.inference import deploy, detect, engine_cache
engine_cache.user_cache_path = lambda _: pathlib.Path(sys.argv[2])
engine = deploy.open_engine(deploy.Model(pathlib.Path(sys.argv[1])), deploy.DetectSettings(device="cpu"))
(rows,) = engine.candidates([numpy.zeros((64, 64, 3), "uint8")], 0)
print(len(rows), [name for name in sys.modules if name == "torch" or "telemetry" in name.split(".")[0]])
"""
    arguments = [sys.executable, "-c", code, model.checkpoint, cache_folder.parent]
    assert subprocess.run(arguments, capture_output=True, text=True, check=True).stdout == "168 []\n"
