"""Classes of label delay. They grow geometrically, and the horizon is an edge, so late labels are told exactly."""

import numpy as np

from monitor.config.model import ModelConfig
from monitor.config.times import SECOND
from monitor.counts.arrays import Floats, Ints

_A_DOUBLING = 12
_STEPS = np.arange(-14 * _A_DOUBLING, 6 * _A_DOUBLING + 1)  # from the horizon


def delay_edges(model: ModelConfig) -> Floats:
    """Class `i` holds the delays over edge `i`, up to edge `i + 1`. The first and last take all beyond them."""
    return np.append(0, (model.horizon or model.step) * 2 ** (_STEPS / _A_DOUBLING))


def delay_classes(model: ModelConfig, seconds: Ints) -> Ints:
    relative = np.maximum(seconds, 1e-9) / ((model.horizon or model.step) / SECOND)
    steps = np.ceil(np.log2(relative.astype(np.float32)) * _A_DOUBLING)
    classes: Ints = (steps.clip(_STEPS[0], _STEPS[-1]) - int(_STEPS[0])).astype(np.intp)
    return classes
