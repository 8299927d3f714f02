"""Stripe's SDK and API."""
