"""What the kit raises."""


class CheckFailed(AssertionError):  # noqa: N818 - it reads as a test's outcome
    """The application did not survive, or the test could not have shown that it does."""


class NotModelled(Exception):  # noqa: N818 - named like NotImplementedError's subject
    """The application asked the fake Stripe for something that it does not have."""


class Stopped(Exception):  # noqa: N818 - it says what the kit did
    """Raised in work that has outlived its check."""
