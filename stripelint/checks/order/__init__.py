"""PAY4xx: early, late and unpaid events."""
