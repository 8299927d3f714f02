from stripelint import fixes
from stripelint.mapping import targets_of


def plan(findings):
    """The fixes for the project in the working directory."""
    return fixes.plan(findings, targets_of(".", config=None, isolated=False))
