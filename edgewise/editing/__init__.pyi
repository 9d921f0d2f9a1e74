from .click_to_outline import pick as pick
from .join_imported import join as join
from .map_cache import MapCache as MapCache
from .remaining_proposals import remaining as remaining
