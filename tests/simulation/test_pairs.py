import numpy as np

from rescueaudit.simulation.pairs import render_pair


def test_a_person_is_warm_unless_only_visible():
    rng, warmth = np.random.default_rng(0), {"both": [], "visible": [], "infrared": []}
    for _ in range(20):
        _, heat, boxes, kinds = render_pair(rng, 128)
        for (x1, y1, x2, y2), kind in zip(boxes.astype(int), kinds, strict=True):
            warmth[kind].append(np.percentile(heat[y1:y2, x1:x2], 85) - np.median(heat))
    assert min(np.median(warmth["both"]), np.median(warmth["infrared"])) > 250
    assert np.median(warmth["visible"]) < 60
