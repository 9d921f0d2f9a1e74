"""Training a project's models, scoring them, and running them over its images."""
