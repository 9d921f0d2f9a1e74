"""Measurements of images and projects."""
