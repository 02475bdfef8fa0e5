import numpy as np
import pytest
from scipy import stats

from helpers import metrics


def test_eight_bit_differences_do_not_wrap_around():
    assert metrics.mse(np.uint8([3]), np.uint8([250])) == 247**2
    assert metrics.psnr([0.0], [0.1]) == pytest.approx(20)


def test_entropy_and_interval_match_scipy(rng):
    labels = rng.integers(7, size=100)
    assert metrics.entropy(labels) == pytest.approx(stats.entropy(np.bincount(labels), base=2))
    assert metrics.accuracy_interval(10, 12) == pytest.approx(
        tuple(stats.binomtest(10, 12).proportion_ci(method="wilson"))
    )


def test_angle_error_is_circular():
    assert metrics.angle_error([359, 0, 90], [1, 180, 450]).tolist() == [2, 180, 0]
