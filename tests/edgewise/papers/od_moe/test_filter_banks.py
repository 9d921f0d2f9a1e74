import numpy as np
import pytest

from edgewise.papers.od_moe.filter_banks import REACH, filter_bank


def test_log_gabor_bank_has_84_maps_and_the_rest():
    bank = filter_bank("log-gabor")
    assert len(bank.component_bands) == 84 + 1
    assert len(bank.contributing(0)) == 42 + 1


@pytest.mark.parametrize("features", ["log-gabor", "dog"])
def test_decomposition_then_synthesis_returns_the_labels(features, scene):
    bank, truth = filter_bank(features), scene.labels[:170, :200] > 0
    *components, rest = bank.decompose(truth)[bank.contributing(0)]
    restored = bank.synthesise(np.array(components), 0) + rest
    np.testing.assert_allclose(restored, truth[REACH:-REACH, REACH:-REACH], atol=1e-5)


@pytest.mark.parametrize("features", ["log-gabor", "dog"])
@pytest.mark.parametrize("alpha", [1, 2])
def test_filtered_synthesis_keeps_the_objects_and_damps_noise(features, alpha, scene):
    bank, truth = filter_bank(features), scene.labels > 0
    components = bank.decompose(truth)[:-1]
    noise = np.random.default_rng(0).normal(size=components.shape).astype(np.float32)
    inner = (slice(REACH, -REACH),) * 2
    raw, filtered = components[: len(bank.bands)].sum(0)[inner], bank.synthesise(components, alpha)
    assert np.corrcoef(raw.ravel(), filtered.ravel())[0, 1] > 0.9
    raw_noise = noise[: len(bank.bands)].sum(0).std() / raw.std()
    assert bank.synthesise(noise, alpha).std() / filtered.std() < raw_noise


def test_a_wave_lands_in_its_own_scale_and_orientation_with_even_and_odd_in_quadrature():
    wave = np.cos(2 * np.pi * np.indices((100, 100))[0] / (3 * 1.6**3))
    even, odd = filter_bank("log-gabor").decompose(wave)[:-1].reshape(2, 7, 6, 20, 20)
    energy = np.hypot(even, odd)
    assert np.unravel_index(energy.mean((2, 3)).argmax(), (7, 6)) == (3, 3)
    assert np.ptp(energy[3, 3]) < 0.05 * energy[3, 3].mean()
