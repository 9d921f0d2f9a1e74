"""The command that scores labels against the truth."""

from pathlib import Path

import click

from . import options
from .terminal import progress_bar, show


@click.command()
@click.argument("labels_dir", type=options.FOLDER)
@click.argument("truth_dir", type=options.FOLDER)
@options.mask_option
@options.json_option
def evaluate(labels_dir: Path, truth_dir: Path, mask: str, as_json: bool) -> None:
    """Score label images against true ones.

    They pair by file stem, with or without an ending such as _labels. Every true mask needs its labels.
    In stacks, whole objects are matched by their voxels.
    """
    from edgewise.batch.true_masks import read_mask_pairs
    from edgewise.measuring.accuracy import score_labels

    with progress_bar("Scoring") as progress:
        scores = score_labels(read_mask_pairs(truth_dir, labels_dir, mask=mask, progress=progress))
    show(scores, as_json=as_json)
