"""What a model finds in an image, and the result that it makes with the outlines."""
