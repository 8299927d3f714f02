"""Values, steps and gaps: all that passes from following the code to judging it."""
