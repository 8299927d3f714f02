"""Python's own semantics, on abstract values."""
