"""Table 1 of Levner, Greiner and Zhang: train on one completely labelled image, and test on unseen ones."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.papers.result import Result
from benchmarks.sets import read_part
from edgewise.image.contrast import Contrast
from edgewise.image.scaled_window import ScaledWindow
from edgewise.learning.detector import Example, TrainingData
from edgewise.measuring.accuracy import label_score, pixel_scores
from edgewise.papers.od_moe.decomposition import component_samples, components, separated
from edgewise.papers.od_moe.experts import SAMPLES, TREE_SHAPE, Experts, Lines, fit_regressors
from edgewise.papers.od_moe.filter_banks import filter_bank
from edgewise.papers.trees import Trees
from edgewise.settings import Settings

_BANK = filter_bank("log-gabor")
_MEMBERS = (40, 80)


class Contest:
    """Every method of the table, on the same features of the same samples."""

    def __init__(self, pixels: np.ndarray, labels: np.ndarray) -> None:
        everywhere, nothing = np.ones(labels.shape, bool), np.empty((0, 2))
        examples = [Example(pixels, labels, labels == 0, everywhere, everywhere, nothing, nothing)]
        features, parts = component_samples(examples, _BANK, SAMPLES, np.random.default_rng(0))
        truth = parts[_BANK.contributing(0)].sum(0, keepdims=True).round()
        rng = np.random.default_rng(1)
        self.standard: dict[str, Lines | Trees] = {
            "linear": Lines.fit(features, truth),
            # Unlike one expert of many, a lone tree can afford to try every feature at every split.
            "tree": Trees.fit(features, truth, rng, **TREE_SHAPE),
        }
        self.experts = {
            (kind, alpha): Experts.fit(
                TrainingData(
                    examples,
                    Settings(method="od-moe", expert=kind, alpha=alpha),
                    np.random.default_rng(0),
                    int(labels.max()),
                    size=0,
                )
            )
            for kind in ("linear", "tree")
            for alpha in (0, 1)
        }
        copies = np.repeat(truth, max(_MEMBERS), axis=0)
        permuted = copies.copy()
        for member in permuted:
            chosen = rng.random(len(member)) < 0.1
            member[chosen] = rng.permutation(member[chosen])
        self.bags = {
            "Bagging": fit_regressors("tree", features, copies, rng, sample_share=0.6),
            "Bagging, permuted labels": fit_regressors("tree", features, permuted, rng),
        }

    def answers(self, pixels: np.ndarray) -> Iterator[tuple[str, np.ndarray]]:
        """Each method's name and binary labelling."""
        shape = pixels.shape[:2]
        features = components(_BANK, pixels, (slice(0, shape[0]), slice(0, shape[1]))).reshape(
            -1, np.prod(shape)
        )
        for kind, regressor in self.standard.items():
            yield f"Standard, {kind}", regressor.predict(features).reshape(shape) > 0.5
            for alpha, name in enumerate(["raw", "filtered"]):
                yield f"OD-MoE, {kind}, {name}", self.experts[kind, alpha].synthesis(pixels)[0] > 0
        for name, bag in self.bags.items():
            votes = bag.predict(features)
            for members in _MEMBERS:
                yield f"{name} ({members})", votes[:members].mean(0).reshape(shape) > 0.5


def comparisons(data: Path) -> Result:
    rows: list[list[object]] = []
    for name in ("em-neurons", "gravel"):
        images, truths = zip(read_part(data / name, "train")[0], *read_part(data / name, "test"), strict=True)
        contrast = Contrast.fit(images[:1], None)
        pixels = [
            contrast.stretch(image).read(ScaledWindow(0, 0, image.height, image.width, 1)) for image in images
        ]
        contest = Contest(pixels[0], truths[0])
        scores = defaultdict(list)
        for unseen, truth in zip(pixels[1:], map(separated, truths[1:]), strict=True):
            for method, found in contest.answers(unseen):
                scores[method].append([*pixel_scores(truth, found).values(), label_score(truth, found)])
        rows += [[name, method, *np.mean(values, axis=0).tolist()] for method, values in scores.items()]
    return Result(["Set", "Method", "Jaccard", "Accuracy", "Precision", "Recall", "Label score"], rows)
