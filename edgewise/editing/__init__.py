"""What a click or a correcting stroke does to the objects."""
