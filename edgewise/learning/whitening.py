"""PCA whitening of the network's inputs. Neighbouring pixels are alike, which would slow descent."""

from dataclasses import dataclass

import numpy as np

_COMPONENTS = 140


@dataclass(frozen=True)
class Whitening:
    """PCA whitening: the inputs' (D,) mean, a (D, K) map onto their components, and the (K, D) map back."""

    mean: np.ndarray
    onto: np.ndarray
    back: np.ndarray

    @classmethod
    def fit(cls, x: np.ndarray) -> "Whitening":
        """The whitening onto the principal components of standardised (N, D) inputs."""
        mean, deviation = x.mean(axis=0), x.std(axis=0)[:, None] + 1e-3
        standard = (x - mean) / deviation.T
        variances, axes = np.linalg.eigh(standard.T @ standard / len(x))
        axes, spread = axes[:, -_COMPONENTS:], np.sqrt(variances[-_COMPONENTS:].clip(0) + 0.1)
        return cls(mean, axes / spread / deviation, (axes * spread * deviation).T)

    def apply(self, x: np.ndarray) -> np.ndarray:
        """The (K, N) whitened components of (D, N) inputs."""
        components = self.onto.T @ x
        components -= (self.mean @ self.onto)[:, None]
        return components

    def widen(self, layer: np.ndarray) -> np.ndarray:
        """The layer that gives from the inputs what this one gives from the components."""
        weights = self.onto @ layer[:-1]
        return np.vstack([weights, layer[-1] - self.mean @ weights])

    def narrow(self, layer: np.ndarray) -> np.ndarray:
        """The inverse of `widen`, but for what the layer made of the minor components."""
        return np.vstack([self.back @ layer[:-1], layer[-1] + self.mean @ layer[:-1]])
