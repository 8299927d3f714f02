"""Takes the speed of the machine out of the kit's verdicts.

Work that will end is given all the time it wants. A test that shortens the waits must block its
work on something that only the test releases.
"""

from stripelint.testing import race
from stripelint.testing.containment import work

HOUR = 3600


def lengthen(set_attribute):
    set_attribute(work, "GRACE", 30)
    set_attribute(race, "PATIENCE", 30)


def shorten(set_attribute):
    set_attribute(race, "PATIENCE", 0.02)
