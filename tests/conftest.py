"""Keeps the machine and its user's settings out of every test, and of the processes they start."""

import os

from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")

# Inside a git hook, the GIT_ variables would also point git back at the checkout.
_PERSONAL = (
    *("GIT_", "PRE_COMMIT", "STRIPELINT_DEBUG", "BASH_ENV", "LANG", "LC_"),
    *("COLUMNS", "FORCE_COLOR", "NO_COLOR", "PY_COLORS", "PYTHON_COLORS"),
    *("PYTHONDEVMODE", "PYTHONIOENCODING", "PYTHONWARNINGS"),
)
_GIT_SETTINGS = {
    "user.name": "Test",
    "user.email": "test@example.com",
    # These two have a default in the home folder, whatever the files of settings say.
    "core.excludesFile": os.devnull,
    "core.attributesFile": os.devnull,
}

for name in [name for name in os.environ if name.startswith(_PERSONAL)]:
    del os.environ[name]
os.environ.update(
    PYTHONUTF8="1",
    GIT_CONFIG_GLOBAL=os.devnull,
    GIT_CONFIG_NOSYSTEM="1",
    GIT_CONFIG_COUNT=str(len(_GIT_SETTINGS)),
)
for number, (key, value) in enumerate(_GIT_SETTINGS.items()):
    os.environ.update({f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value})
