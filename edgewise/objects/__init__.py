"""From maps to separate objects."""
