"""What a project's configuration says about its own code."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True, kw_only=True)
class Declarations:
    """Each name is the end of a dotted path, as in `verify` or `billing.auth.verify`."""

    verifiers: tuple[str, ...] = ()
    """Functions and decorators that check Stripe's signature and reject a bad one."""
    deduplicators: tuple[str, ...] = ()
    """Functions and decorators that let each event through once, atomically."""
    effects: tuple[str, ...] = ()
    """Functions whose work must not happen twice."""
    harmless: tuple[str, ...] = ()
    """Functions that may run twice, or fail, without harm."""
    handlers: tuple[str, ...] = ()
    """Functions that receive Stripe's deliveries."""
    consumed_elsewhere: tuple[str, ...] = ()
    """Queues, tasks, signals and tables that code outside this project takes events from."""
    instant_payment_methods_only: bool = False
    """No delayed payment method, such as a bank debit, is enabled for the account."""
    api_version: str | None = None
    """The API version of the webhook endpoints, as in `2025-03-31.basil`."""
    is_upgrade: bool = False
    """Whether the command line names a version to try. This is no setting."""
    reads_tests: bool = False
    """Whether a rule about the tests is selected. It follows from `select`, and is no setting."""
