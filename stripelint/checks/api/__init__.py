"""PAY7xx: events, fields and methods that Stripe does not have."""
