"""Web frameworks: routes, requests and responses."""
