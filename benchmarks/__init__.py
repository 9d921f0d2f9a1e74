"""Measurements of accuracy and speed. Each module with a `main(data)` is one benchmark."""
