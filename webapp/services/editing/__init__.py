"""Change sets: the one way to edit annotations."""
