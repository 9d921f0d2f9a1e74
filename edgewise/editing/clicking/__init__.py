"""From a click to outlines: many shapes are drawn round it, and a small network ranks them."""
