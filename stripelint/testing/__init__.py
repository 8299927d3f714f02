"""A pytest kit that shows whether a running Stripe integration survives when the network lies.

The names exported here are the public interface; the modules that define them are private.
Importing this package patches nothing, and loads neither the Stripe SDK nor any framework.
"""

from stripelint.testing.adversary import Adversary
from stripelint.testing.errors import CheckFailed, NotModelled
from stripelint.testing.fake import FakeStripe
from stripelint.testing.harness import Harness
from stripelint.testing.story import Story
from stripelint.testing.tables import Tables

__all__ = ["Adversary", "CheckFailed", "FakeStripe", "Harness", "NotModelled", "Story", "Tables"]
