import pickle

from edgewise.shelf import Shelf, Slot


def test_the_values_used_longest_ago_make_room():
    shelf, slots = Shelf(9, len), [Slot() for _ in range(4)]
    for index in 0, 1, 2, 0, 3:
        assert shelf.get(slots[index], lambda: "abc") == "abc"
    assert [slot.value for slot in slots] == ["abc", None, "abc", "abc"]
    assert shelf.get(slots[1], lambda: "new") == "new"


def test_a_value_above_the_budget_is_still_kept_and_travels_with_its_slot():
    shelf, slot = Shelf(1, len), Slot()
    shelf.get(slot, lambda: "abc")
    assert shelf.get(pickle.loads(pickle.dumps(slot)), lambda: "other") == "abc"
