"""PAY6xx: what was paid, and whose word is taken for it."""
