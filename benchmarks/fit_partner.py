"""Fit the weights that choose among SAM's masks, on the training images of the sets."""

import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from scipy import optimize

import edgewise
from benchmarks.running import row, table
from benchmarks.sets import read_part, read_tracings, sets
from edgewise.annotated_plane import annotated_planes_of
from edgewise.objects.partner import IS_WANTED, IS_WHOLE, TRACED, directions, inputs_of, mask_quality
from edgewise.partner_training import trials_of
from edgewise.runtime.progress import silent

Sample = tuple[dict[str, np.ndarray], np.ndarray]
"""The inputs of some masks, and the quality that their IoU with a true object earns."""

_RIDGE = 0.007  # on the weights of standardised inputs, against a loss of about 1 for each sample
_ITSELF = 0.97  # the similarity of a traced object's mask to that object's example


def samples_of(folder: Path) -> Iterator[Sample]:
    """One sample for each budget of tracings at which the model takes SAM as its partner."""
    for budget in "more", "few", "first":
        images, tracings = read_tracings(folder, budget)
        truth = {image.name: labels for image, labels in read_part(folder, "train")}
        outlines = edgewise.snap(images, tracings)
        model = edgewise.train(images, outlines)
        if (partner := model.partner) is None:
            return
        inputs, targets = [], []
        for trial in trials_of(model, annotated_planes_of(images, outlines), partner.zoom, silent):
            candidates, labels = trial.candidates, truth[trial.annotated.image.name]
            at = np.rint(trial.window.to_image(np.moveaxis(np.indices(trial.window.shape), 0, 2))).astype(int)
            true = labels[*np.moveaxis(at.clip(0, np.subtract(labels.shape, 1)), 2, 0)]
            similarity = (
                directions(candidates.features, partner.centre) @ partner.examples[partner.marks == TRACED].T
            )
            inputs.append(
                inputs_of(candidates, np.where(similarity < _ITSELF, similarity, 0).max(1), partner.zoom)
            )
            targets.append(np.interp(candidates.overlaps(true).max(axis=1), (0.3, 0.9), (0, 1)))
        yield (
            {name: np.concatenate([own[name] for own in inputs]) for name in inputs[0]},
            np.concatenate(targets),
        )


def loss(sample: Sample, models: Sequence[dict[str, float]]) -> float:
    """The mean cross-entropy of the masks' quality."""
    quality, target = mask_quality(sample[0], *models).clip(1e-6, 1 - 1e-6), sample[1]
    return -float(np.mean(target * np.log(quality) + (1 - target) * np.log(1 - quality)))


def fit(samples: Sequence[Sample]) -> list[dict[str, float]]:
    """The weights of both logistic models. Every sample counts the same, however many masks it has."""
    names = [*IS_WHOLE, *IS_WANTED]
    spread = np.array([np.concatenate([inputs[name] for inputs, _ in samples]).std() for name in names])

    def named(values: np.ndarray) -> list[dict[str, float]]:
        parts = np.split(values, [len(IS_WHOLE)])
        return [dict(zip(*pair, strict=True)) for pair in zip((IS_WHOLE, IS_WANTED), parts, strict=True)]

    def objective(values: np.ndarray) -> float:
        return (
            sum(loss(sample, named(values)) for sample in samples) + _RIDGE * np.square(values * spread).sum()
        )

    return named(optimize.minimize(objective, np.zeros(len(names)), method="L-BFGS-B").x)


def report(data: Path) -> None:
    """Print the fit on all sets beside the weights in use, and how each set fares when it is left out."""
    by_set = {folder.name: samples for folder in sets(data) if (samples := list(samples_of(folder)))}
    fitted = fit([sample for samples in by_set.values() for sample in samples])
    table("Weight", "Fitted", "In use")
    for title, own, used in zip(("IS_WHOLE", "IS_WANTED"), fitted, (IS_WHOLE, IS_WANTED), strict=True):
        for name in used:
            row(f"{title} {name}", own[name], used[name])
    table("Cross-entropy", "Fitted on all", "On the others")
    for name, samples in by_set.items():
        others = fit([sample for other, some in by_set.items() if other != name for sample in some])
        row(name, *(np.mean([loss(sample, models) for sample in samples]) for models in (fitted, others)))


if __name__ == "__main__":
    report(Path(sys.argv[1]))
