"""Where to look next, and how good the model is."""
