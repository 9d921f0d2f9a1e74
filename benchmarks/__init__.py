"""Measurements of accuracy and speed. Each module with a `main` is one benchmark.

Scripts that write to the repository, such as `fit_clicks`, have no `main`, so that only their name runs them.
"""
