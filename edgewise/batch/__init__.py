"""Whole folders of images: segmenting, measuring and scoring them."""
