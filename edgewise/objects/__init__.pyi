from .merge_tree import MergeTree as MergeTree
from .prediction import Prediction as Prediction
from .segmentation import Segmentation as Segmentation
from .source import CandidateSource as CandidateSource
