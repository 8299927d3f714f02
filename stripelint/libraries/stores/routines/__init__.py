"""Code that runs inside a store: PostgreSQL's functions, and Redis's Lua scripts."""
