from .labelled_folder import LabelledFolder as LabelledFolder
from .segment_folder import Batch as Batch
from .traced_folder import read_traced as read_traced
