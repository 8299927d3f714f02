from collections.abc import Callable
from pathlib import Path

import pytest

from stripelint.project import Project

Tree = Callable[..., Path]

ROUTE = "import stripe\n\n@app.post('/hook')\ndef test_drive_paid(): stripe.Refund.create()\n"
TEST = "def test_paid(client): ...\n"


@pytest.mark.parametrize(
    "use",
    [
        "from practice_tests.views import hook",
        "from practice_tests import (\n    views,  # billing\n)",
        "def start():\n    import practice_tests.views as views\n",
        "urlpatterns = [path('', include('practice_tests.views'))]",
        "INSTALLED_APPS = [\n    'practice_tests',\n]",
    ],
)
def test_application_that_the_project_uses(tree: Tree, use: str) -> None:
    own = [f"practice_tests/{name}.py" for name in ("__init__", "tasks", "views")]
    project = Project(tree({"main.py": use}, *own, "practice_tests/tests.py"))
    assert (project.sources, project.tests) == (["main.py", *own], ["practice_tests/tests.py"])


def test_application_with_tests_inside(tree: Tree) -> None:
    files = {
        "urls.py": "urlpatterns = [path('', include('eye_tests.urls'))]",
        "eye_tests/urls.py": "from . import views\nurlpatterns = []",
        "eye_tests/views.py": "from .test_results import stripe_id",
        "eye_tests/test_results.py": "stripe_id = 1",
    }
    project = Project(tree(files, {"eye_tests/test_views.py": TEST}, "eye_tests/factories.py"))
    assert project.sources == sorted(files)
    assert project.containing("stripe") == ["eye_tests/test_results.py", "eye_tests/views.py"]


@pytest.mark.parametrize("file", ["test_drives.py", "shop/book_test.py", "eye_tests/app.py"])
def test_application_that_nothing_imports(tree: Tree, file: str) -> None:
    assert Project(tree({file: ROUTE, "eye_tests/tests/test_app.py": TEST})).sources == [file]


@pytest.mark.parametrize(
    "files",
    [
        {"test_hooks.py": f"{ROUTE}\n{TEST}"},
        {"test_hooks.py": f"import pytest\n{ROUTE}"},
        {"tests/server.py": ROUTE, "tests/test_hooks.py": TEST},
        {"main.py": "from tests import rows", "tests/rows.py": "", "tests/test_a.py": TEST},
        {"main.py": "import test_hooks", "test_hooks.py": "from unittest import TestCase"},
        {"main.py": "choose('shop.test_settings')", "shop/test_settings.py": ""},
        {"main.py": '"""\nimport test_hooks\n"""\n# import test_hooks', "test_hooks.py": ""},
    ],
)
def test_tests_stay_tests(tree: Tree, files: dict[str, str]) -> None:
    assert Project(tree("main.py", files)).sources == ["main.py"]
