from .held_out import Score as Score
from .held_out import held_out_score as held_out_score
