"""What a forged, repeated, late or failed delivery does to a flow."""
