"""Descriptors of the image round a point."""
