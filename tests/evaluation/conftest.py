import numpy as np
import pytest


@pytest.fixture(scope="session")
def random_case():
    """From a seed, COCO truth and results."""
    return _random_case


def _random_case(seed):
    """Boxes on a coarse grid, so that IoUs, scores and areas tie and land on the boundaries."""
    rng = np.random.default_rng(seed)
    images = [
        {"id": int(i), "width": int(rng.choice([320, 640, 1280])), "height": 300}
        for i in rng.permutation(9)[:5]
    ]

    def record(image):
        box = [*rng.integers(0, 6, 2) * 4.0, *rng.choice([8.0, 16, 20, 24, 32, 64], 2)]
        return {"image_id": image["id"], "category_id": int(rng.choice([0, 1, 3])), "bbox": box}

    labels = [
        {**record(i), "iscrowd": int(rng.random() < 0.15)} for i in images for _ in range(rng.integers(14))
    ]
    near = [
        {**a, "bbox": (a["bbox"] + rng.normal(0, 1.5, 4) * rng.integers(2)).clip(0).tolist()}
        for a in labels * 2
    ]
    results = [
        {**{key: r[key] for key in ("image_id", "category_id", "bbox")}, "score": round(rng.random(), 1)}
        for r in [*near, *(record(image) for image in images for _ in range(12))]
    ]
    categories = [{"id": i} for i in (3, 0, 1, 7)]
    return {"info": {}, "images": images, "annotations": labels, "categories": categories}, results
