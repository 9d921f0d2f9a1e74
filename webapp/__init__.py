"""The Edgewise server."""
