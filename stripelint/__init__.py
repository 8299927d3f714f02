"""Finds the Stripe integration bugs that appear only when the network lies.

The names exported here are the public interface; the modules that define them are private.
"""

# Nothing is imported up here, not even `typing`: the command line runs this file before it can
# catch Ctrl-C, and the parser's process has no use for the rest of the package.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from stripelint.api import AnalysisError, StripelintError, check
    from stripelint.findings import Confidence, Finding, Severity, TraceStep

__all__ = [
    "AnalysisError",
    "Confidence",
    "Finding",
    "Severity",
    "StripelintError",
    "TraceStep",
    "__version__",
    "check",
]

__version__ = "0.2.0"

if not TYPE_CHECKING:
    # Hidden from type checkers, which would take any misspelt name for a lazy one.

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from stripelint import api, findings

        return getattr(findings if hasattr(findings, name) else api, name)

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
