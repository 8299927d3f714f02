"""The driver: runs the pipeline on a project, and keeps its results."""
