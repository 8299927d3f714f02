"""PAY8xx: deliveries that the project's tests never try."""
