from .detector import Detector as Detector
from .detector import Example as Example
from .detector import Maps as Maps
from .detector import TrainingData as TrainingData
from .ring_network import RingNetwork as RingNetwork
