"""Anomaly detection in hyperspectral cubes."""

from helpers.anomaly.combined import detect
from helpers.anomaly.dual_window import local_rx
from helpers.anomaly.global_rx import robust_background, robust_rx, rx, ssrx
from helpers.anomaly.implants import implant
from helpers.anomaly.pixels import usable_values
from helpers.anomaly.scoring import (
    Truth,
    empirical_threshold,
    gaussian_threshold,
    sigma_threshold,
    top_pixels,
    truth_from,
)
from helpers.anomaly.statistics import Background, background
