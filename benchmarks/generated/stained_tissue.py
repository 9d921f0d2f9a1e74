"""Generated sections with three kinds of nuclei, stained as with haematoxylin and eosin.

The kinds overlap widely in size, shape, darkness and chromatin. They gather in nests and in stroma, and each
section has its own stain and its own sizes, so that a few outlines on a few sections do not settle them.
"""

import numpy as np
from scipy import ndimage

from edgewise.geometry import renumbered
from edgewise.synthetic import texture

NAMES = np.array(["epithelial", "inflammatory", "stromal"])
_STAINS = np.array([[0.65, 0.70, 0.29], [0.07, 0.99, 0.11]])  # optical densities in red, green and blue
_RADIUS, _STRETCH = (9.2, 6.6, 7.2), (1.2, 1.08, 1.42)
_DARKNESS, _COARSE = (0.8, 1.15, 0.9), (0.22, 0.12, 0.14)
_SHARES = (0.85, 0.1, 0.05), (0.08, 0.27, 0.65), (0.06, 0.74, 0.2)  # in nests, stroma and infiltrates


def section(seed: int, side: int = 384) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """(H, W, 3) uint8 pixels, (H, W) labels, and the class of each label from 0 on."""
    rng, shape = np.random.default_rng(seed), (side, side)
    tissue = np.argmax([texture(shape, 45, rng) + rng.normal(bias, 0.9) for bias in (0.2, 0.2, -0.4)], axis=0)
    labels, kinds, darkness, coarse = np.zeros(shape, np.int32), [0], [0.0], [0.0]
    own_size, heading = rng.lognormal(0, 0.08, 3), rng.uniform(0, np.pi)
    rows, cols = np.indices(shape)
    for row, col in rng.integers(0, side, (side**2 // 450, 2)):
        if tissue[row, col] == 1 and rng.random() < 0.45:
            continue
        kind = rng.choice(3, p=_SHARES[tissue[row, col]])
        box = np.s_[max(row - 30, 0) : row + 30, max(col - 30, 0) : col + 30]
        turn = np.exp(1j * rng.normal(heading, 0.5 if kind == 2 else 3))
        at = (cols[box] - col + 1j * (rows[box] - row)) * turn
        stretch, radius = rng.lognormal(np.log(_STRETCH[kind]), 0.14), _RADIUS[kind] * own_size[kind]
        lumps = 1 + 0.05 * np.cos(3 * np.angle(at) + rng.uniform(0, 7))
        body = np.hypot(at.real / stretch, at.imag * stretch) < radius * rng.lognormal(0, 0.2) * lumps
        if not labels[box][body].any():
            labels[box][body] = len(kinds)
            kinds.append(kind)
            darkness.append(_DARKNESS[kind] * rng.lognormal(0, 0.22))
            coarse.append(_COARSE[kind] * rng.lognormal(0, 0.4))
    grain = rng.lognormal(0, 0.25)
    fibres = ndimage.gaussian_filter(rng.normal(size=(2 * side, 2 * side)), (1, 5))
    fibres = ndimage.rotate(fibres / fibres.std(), np.degrees(heading), reshape=False, order=1)
    fibres = fibres[side // 2 :, side // 2 :][:side, :side]
    nest, stroma = (ndimage.gaussian_filter(1.0 * (tissue == each), 6) for each in (0, 1))
    chromatin = (
        1 + np.take(coarse, labels) * texture(shape, 1.3 * grain, rng) + 0.08 * texture(shape, 0.6, rng)
    )
    blue = np.take(darkness, labels) * chromatin + 0.14 + 0.05 * nest + 0.05 * texture(shape, 12, rng)
    pink = (
        0.35 + 0.04 * stroma * (1 + fibres) + 0.05 * texture(shape, 2, rng) + 0.07 * texture(shape, 20, rng)
    )
    stains = (_STAINS + rng.normal(0, 0.04, (2, 3))) * rng.lognormal(0, 0.2, (2, 1))
    light = ndimage.gaussian_filter(
        np.exp(-np.dstack([blue, pink]).clip(0) @ stains), (0.7 * grain,) * 2 + (0,)
    )
    pixels = (245 * light + rng.normal(0, 2, light.shape)).clip(0, 255).astype(np.uint8)
    return pixels, renumbered(labels), NAMES[kinds]
