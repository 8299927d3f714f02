"""Keeps what the application sets going inside the check, and away from the real Stripe."""
