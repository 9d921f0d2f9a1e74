from .livewire import wire_tree as wire_tree
from .strokes import Snapped as Snapped
