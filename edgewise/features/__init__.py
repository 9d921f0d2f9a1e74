"""Oriented descriptors of the image round a point."""
