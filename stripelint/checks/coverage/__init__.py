"""PAY0xx: code that the analysis could not see."""
