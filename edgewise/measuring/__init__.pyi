from .accuracy import score_labels as score_labels
from .measurement import Measurement as Measurement
from .measurement import measure_labels as measure_labels
from .options import MeasuringOptions as MeasuringOptions
from .stack_measurement import measure_stack as measure_stack
from .study import Study as Study
