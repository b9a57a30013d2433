import numpy as np
import pytest

from fastex.sampling import SamplePlan


@pytest.mark.parametrize("per_item", [300, 5000])
def test_a_rare_class_has_an_equal_share_of_the_sample(rng, per_item):
    labels = np.array([0] * 50 + [1])
    plan = SamplePlan(len(labels), labels, 4000, rng)
    sample = plan.gather(
        [np.full(len(plan.choose(i, per_item)), y) for i, y in enumerate(labels)], 1
    )
    assert np.bincount(sample).tolist() == [min(per_item, 2000)] * 2
