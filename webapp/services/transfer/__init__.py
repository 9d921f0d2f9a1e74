"""Files in and out: imports, exports and project archives."""
