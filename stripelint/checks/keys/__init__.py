"""PAY2xx: idempotency keys."""
