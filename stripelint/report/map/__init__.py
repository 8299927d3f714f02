"""The map: each handler's events, marked safe, broken or unknown."""
