"""The pixels of stored images: opening them, and showing them as tiles."""
