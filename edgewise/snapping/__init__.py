"""From rough tracings to precise outlines."""
