import threading

from edgewise import threads


def test_other_work_waits_for_the_right_of_way_but_its_holder_does_not(monkeypatch):
    monkeypatch.setattr(threads, "_LONGEST_HOLD", 60)
    done = []
    other = threading.Thread(target=threads.parallel_map, args=[done.append, ["other"]])
    with threads.right_of_way():
        other.start()
        threads.parallel_map(done.append, ["own", "own"])
        other.join(0.05)
        assert done == ["own", "own"]
    other.join()
    assert done == ["own", "own", "other"]
