"""Databases, ORMs and caches."""
