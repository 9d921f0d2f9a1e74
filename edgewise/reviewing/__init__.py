"""The review loop: corrections, where to look next, and how good the model is."""
