"""PAY3xx: repeated and concurrent deliveries."""
