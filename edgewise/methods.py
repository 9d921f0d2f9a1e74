"""The registry: which detector and which candidate source each name in the settings stands for."""

from dataclasses import dataclass

from edgewise.learning.detector import Detector
from edgewise.learning.ring_network import RingNetwork
from edgewise.objects.merge_tree import MergeTree
from edgewise.objects.source import CandidateSource
from edgewise.papers.candidate_sources import PolarContours, RegionMerging, Threshold
from edgewise.papers.horn_berthold.forest import BoundaryForest
from edgewise.papers.od_moe.experts import Experts
from edgewise.settings import Settings

SOURCES: dict[str, type[CandidateSource]] = {
    "merge-tree": MergeTree,
    "watershed": RegionMerging,
    "polar": PolarContours,
    "threshold": Threshold,
}


@dataclass(frozen=True)
class Method:
    """One value of `Settings.method`.

    Attributes
    ----------
    source
        Its key in `SOURCES`, unless `Settings.objects` names another.
    staged
        Whether it has a quick model, which can be fine-tuned, and a thorough one.
    """

    detector: type[Detector]
    source: str
    staged: bool = False


METHODS = {
    "auto": Method(RingNetwork, "merge-tree", staged=True),
    "forest": Method(BoundaryForest, "watershed"),
    "od-moe": Method(Experts, "threshold"),
}


def source_name(settings: Settings) -> str:
    """Return the key in `SOURCES` that the settings ask for."""
    return METHODS[settings.method].source if settings.objects == "auto" else settings.objects
