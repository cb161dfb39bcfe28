"""Making sure that a study's dataset is there."""

import shutil

from rescueaudit.atomic import atomic_path, write_text
from rescueaudit.datasets.fetch import fetch_dataset
from rescueaudit.datasets.listing import dataset_root
from rescueaudit.digests import code_digest
from rescueaudit.errors import InputError
from rescueaudit.layout import Layout
from rescueaudit.settings.dataset import DatasetSettings
from rescueaudit.simulation.pairs import render_pairs
from rescueaudit.simulation.scenes import render_dataset
from rescueaudit.study import Study
from rescueaudit.textfiles import canonical_json, read_text

SIMULATED_MARK = ".simulated"


def provide_dataset(study: Study) -> None:
    provide(study.dataset)
    write_text(Layout(study.name).dataset_stamp, "ready\n")


def provide(dataset: DatasetSettings) -> None:
    """Fetch or render the dataset if need be. A folder that was not rendered here is never touched."""
    path, scenes = dataset.path, dataset.simulate
    if scenes:
        render = render_pairs if scenes.infrared else render_dataset
        recipe = canonical_json([scenes.model_dump(), code_digest(render.__module__)])
        if path.exists() and not (path / SIMULATED_MARK).exists():
            raise InputError(
                f"{path} holds other files than rendered scenes. Remove `dataset.simulate`, or change `path`."
            )
        if not path.exists() or read_text(path / SIMULATED_MARK) != recipe:
            with atomic_path(path) as temporary:
                render(scenes, temporary)
                write_text(temporary / SIMULATED_MARK, recipe)
                if path.exists():
                    shutil.rmtree(path)
    elif dataset.fetch and not path.exists():
        fetch_dataset(dataset.fetch, path)
    print(f"{'Simulated dataset' if scenes else 'Dataset'}: {dataset_root(dataset)}")
