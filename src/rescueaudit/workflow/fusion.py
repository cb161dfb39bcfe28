"""Reading LMF-YOLO's trained fusion weights from a study's checkpoints."""

from rescueaudit.layout import Layout
from rescueaudit.models.checkpoint import load_checkpoint
from rescueaudit.models.lmf_yolo import fusion_weights
from rescueaudit.models.network import build_network
from rescueaudit.study import Study
from rescueaudit.textfiles import write_json
from rescueaudit.training.run import BEST

FORMAT_VERSION = 1


def read_fusion_weights(study: Study) -> None:
    layout = Layout(study.name)
    models = {
        model.name: {
            "initial": fusion_weights(build_network(model.architecture, classes=1)),
            "trained": {
                seed: fusion_weights(load_checkpoint(layout.run(model.name, seed) / BEST)[0])
                for seed in study.seeds
            },
        }
        for model in study.family("lmf_yolo")
    }
    write_json(layout.fusion_weights, {"format_version": FORMAT_VERSION, "models": models})
