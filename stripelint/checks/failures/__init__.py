"""PAY5xx: failures halfway."""
