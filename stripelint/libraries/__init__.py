"""What a call into a library means. Each keeps its table beside its code."""
