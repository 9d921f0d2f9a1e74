"""From outlines to a detector, and from pixels to maps."""
