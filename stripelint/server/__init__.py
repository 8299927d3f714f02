"""The language server: findings for unsaved text, across the whole project."""
