"""Filter banks that split an image into components which add up to it (Levner, Greiner and Zhang, sect. 3).

A bank is laid out on the frequencies of a small square, so its kernels are exactly that square: it gives the
same answer in any window that reaches `REACH` beyond a pixel.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy import fft

from edgewise.runtime.cache import Cache

REACH = 40

_SCALES, _ORIENTATIONS = 7, 6
_WAVELENGTHS = 3 * 1.6 ** np.arange(_SCALES)
_LOG_BANDWIDTH = -np.log(0.7)
_ANGULAR_BANDWIDTH = np.pi / _ORIENTATIONS / 1.5
_SIGMAS = (0, 0.7, 1.2, 2, 3.3, 5.5, 9, 15)


@dataclass(frozen=True, eq=False)
class Bank:
    """Frequency filters G_t, whose even parts sum to one.

    The components are the filters' even (real) responses and then, if `oriented`, their odd (imaginary)
    ones; last comes the rest, the frequencies too low for any filter.

    Attributes
    ----------
    filters : (K + 1, 2 REACH + 1, 2 REACH + 1) ndarray
        In FFT order, with the rest last.
    bands : list of str
        For each of the K filters, its scale in words.
    """

    filters: np.ndarray
    bands: list[str]
    oriented: bool

    @property
    def component_bands(self) -> list[str]:
        """The scale of each component in words."""
        return [*self.bands * (1 + self.oriented), "lowest frequencies"]

    def contributing(self, alpha: int) -> np.ndarray:
        """The indices of the components that synthesis reads. Unfiltered, the odd ones add nothing."""
        every = np.arange(len(self.component_bands))
        return every if alpha else np.r_[every[: len(self.bands)], every[-1]]

    def across_scales(self, orientation: int, *, odd: bool) -> list[int]:
        """The index of one component for each scale, finest first, and of the rest."""
        count = len(self.bands)
        oriented = range(orientation + odd * count, count * (1 + odd), _ORIENTATIONS)
        chosen = oriented if self.oriented else range(count)
        return [*chosen, len(self.component_bands) - 1]

    def decompose(self, plane: np.ndarray) -> np.ndarray:
        """The float32 components Φ_t of an (H, W) plane, without the `REACH` pixels along each side."""
        shape = _transform_shape(plane.shape)
        spectrum = fft.fft2(plane.astype(np.float32), shape)
        count = len(self.bands)
        components = np.empty((len(self.component_bands), *(n - 2 * REACH for n in plane.shape)), np.float32)
        for t, response in enumerate(_responses(self, 1, shape)):
            filtered = _inner(fft.ifft2(spectrum * response, overwrite_x=True), plane.shape)
            components[t if t < count else -1] = filtered.real
            if self.oriented and t < count:
                components[count + t] = filtered.imag
        return components

    def synthesise(self, components: np.ndarray, alpha: int) -> np.ndarray:
        """The plane that the `contributing` components make (eq. 7). Without the rest, it has no mean.

        With α ≥ 1 each is filtered again by G_t^α, scaled to a peak of one. That takes `REACH` pixels off
        each side.
        """
        if not alpha:
            return components.sum(0)
        count, shape = len(self.bands), _transform_shape(components.shape[1:])
        boosts = self.filters[:count].max(axis=(1, 2)) ** -alpha
        spectrum = np.zeros(shape, np.complex64)
        for t, response in enumerate(_responses(self, alpha, shape)[:count]):
            component = components[t] + 1j * components[count + t] if self.oriented else components[t]
            spectrum += fft.fft2(component * float(boosts[t]), shape) * response
        gain = np.tensordot(boosts, self.filters[:count] ** (alpha + 1), 1).mean()
        return _inner(fft.ifft2(spectrum).real, components.shape[1:]) / np.float32(gain)


def filter_bank(features: str) -> Bank:
    """Differences of Gaussians for "dog"; for any other choice, the log-Gabor bank."""
    return _differences_of_gaussians() if features == "dog" else _log_gabors()


@cache
def _log_gabors() -> Bank:
    radius, direction = _frequencies()
    octaves = np.log(np.maximum(radius, 1e-9) * _WAVELENGTHS[:, None, None])
    radial = np.exp(-((octaves / _LOG_BANDWIDTH) ** 2) / 2)
    # The scales share each frequency, up to the highest; below the coarsest they fade and leave a rest.
    at_coarsest = np.exp(-((np.log(_WAVELENGTHS / _WAVELENGTHS[-1]) / _LOG_BANDWIDTH) ** 2) / 2).sum()
    radial /= np.where(octaves[-1] > 0, radial.sum(0), at_coarsest)

    def angular(direction: np.ndarray) -> np.ndarray:
        turns = direction - np.pi * np.arange(_ORIENTATIONS)[:, None, None] / _ORIENTATIONS
        return np.exp(-((np.angle(np.exp(1j * turns)) / _ANGULAR_BANDWIDTH) ** 2) / 2)

    one_sided = 2 * angular(direction) / (angular(direction) + angular(direction + np.pi)).sum(0)
    filters = (radial[:, None] * one_sided).reshape(-1, *radius.shape)
    bands = [f"wavelength {wavelength:.0f} px" for wavelength in _WAVELENGTHS for _ in range(_ORIENTATIONS)]
    return Bank(np.vstack([filters, [1 - radial.sum(0)]]), bands, oriented=True)


@cache
def _differences_of_gaussians() -> Bank:
    blurs = np.exp(-2 * (np.pi * np.array(_SIGMAS)[:, None, None] * _frequencies()[0]) ** 2)
    bands = [f"detail up to σ = {sigma:g} px" for sigma in _SIGMAS[1:]]
    return Bank(-np.diff(blurs, axis=0, append=0), bands, oriented=False)


def _frequencies() -> tuple[np.ndarray, np.ndarray]:
    rows, cols = np.meshgrid(*[fft.fftfreq(2 * REACH + 1)] * 2, indexing="ij")
    return np.hypot(rows, cols), np.arctan2(rows, cols)


_spectra = Cache[np.ndarray](most=2)


def _responses(bank: Bank, power: int, shape: tuple[int, ...]) -> np.ndarray:
    """The spectra, in a transform of this shape, of the kernels of G_t^power set in its corner."""

    def transform() -> np.ndarray:
        kernels = fft.fftshift(fft.ifft2(bank.filters**power), axes=(1, 2))
        return fft.fft2(kernels.astype(np.complex64), shape)

    return _spectra.get((bank, power, shape), transform)


def _transform_shape(shape: tuple[int, ...]) -> tuple[int, ...]:
    return tuple(fft.next_fast_len(n) for n in shape)


def _inner(convolved: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """The part of a circular convolution with such a kernel that did not wrap round."""
    return convolved[2 * REACH : shape[0], 2 * REACH : shape[1]]
