"""Sizes, distributions, grain size and accuracy."""
