"""Rewrites that keep the meaning of any project, and leave alone what they cannot change safely."""

from benchmarks.rewrites import branches, comments, helpers, names, neighbours
from benchmarks.rewrites.program import Rewrite

REWRITES: dict[str, Rewrite] = {
    "comments-add": comments.add,
    "comments-strip": comments.strip,
    "move": helpers.move,
    "layers": helpers.add_layers,
    "neighbour-handler": neighbours.add_handler,
    "neighbour-service": neighbours.add_service,
    "neighbour-archive": neighbours.add_archive,
    "rename": names.rename,
    "branches-invert": branches.invert,
    "branches-match": branches.if_to_match,
}
