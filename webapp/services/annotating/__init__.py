"""Stored annotations, their history, and snapping them."""
