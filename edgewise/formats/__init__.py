"""Images, annotations and the model file, on disk."""
