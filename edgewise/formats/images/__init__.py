"""Image files, read by plane and by window."""
