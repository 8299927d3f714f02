"""PAY1xx: events that can be forged, and real ones that are turned away."""
