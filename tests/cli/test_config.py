import codecs
from pathlib import PurePath

import pytest

from cli.support import write
from report.samples import finding
from stripelint.config import patterns
from stripelint.declarations import Declarations
from stripelint.findings import Analysis

pytestmark = pytest.mark.usefixtures("analyser")


def table(text=""):
    return f"[tool.stripelint]\n{text}\n"


def test_every_setting_reaches_the_analysis(run, root, analyser):
    settings = """
        exclude = ["old/"]
        source-roots = ["lib/python"]
        sdk-version = "15.6"
        api-version = "2025-03-31.basil"
        verifiers = ["auth.verify"]
        deduplicators = ["once"]
        effects = ["ship"]
        harmless = ["track"]
        handlers = ["receive"]
        consumed-elsewhere = ["billing-events"]
        instant-payment-methods-only = true
    """
    code = "def receive():\n    track(ship(once(auth.verify())))\n"
    write(root, {"pyproject.toml": table(settings), "old/a.py": "", "lib/python/pay.py": code})
    assert run().status == 0
    (call,) = analyser.calls
    assert call.project.sources == ["lib/python/pay.py"]
    assert call.project.dotted("lib/python/pay.py") == "pay"
    assert call.project.sdk("lib/python/pay.py").lowest == (15, 6, 0)
    assert call.declarations == Declarations(
        verifiers=("auth.verify",),
        deduplicators=("once",),
        effects=("ship",),
        harmless=("track",),
        handlers=("receive",),
        consumed_elsewhere=("billing-events",),
        instant_payment_methods_only=True,
        api_version="2025-03-31.basil",
    )


@pytest.mark.parametrize(
    ("line", "hint"),
    [
        ('selct = ["PAY1"]', "Did you mean `select`?"),
        ('source_roots = ["."]', "Did you mean `source-roots`?"),
        ('select = "PAY1"', "a list of strings"),
        ("select = []", "every rule off"),
        ('ignore = ["PAY999"]', "Unknown rule `PAY999`"),
        ('extend-ignore = ["PAY1"]', "Did you mean `ignore`?"),
        ('per-file-ignores = ["a.py"]', "Expected a table"),
        ('per-file-ignores = {a.py = ["PAY1"]}', "in quotes"),
        ('per-file-ignores = {"a.py" = ["PAY9"]}', "Unknown rule `PAY9`"),
        ('severity = {PAY301 = "fatal"}', "not `fatal`"),
        ('severity = {PAY399 = "error"}', "Unknown rule"),
        ("fail-on = []", '"error" or "warning"'),
        ("baseline = true", "the path of a file"),
        ("exclude = [1]", "a list of strings"),
        ('exclude = ["!"]', "not a valid pattern"),
        ('audit = "yes"', "true or false"),
        ("audit = 1", "true or false"),
        ('source-roots = ["nowhere"]', "`nowhere` is not a folder"),
        ("sdk-version = 15.6", "in quotes"),
        ('sdk-version = "latest"', "not a version"),
        ("api-version = 2025-03-31", "in quotes"),
        ('api-version = "basil"', "2025-03-31.basil"),
        ('verifiers = ["verify()"]', "not `verify()`"),
        ('harmless = ["nowhere"]', "No function matches `nowhere`"),
    ],
)
def test_a_bad_setting_names_the_file_and_the_key(run, root, line, hint):
    write(root, {"pyproject.toml": table(line)})
    result = run()
    assert result.status == 2
    assert str(root / "pyproject.toml") in result.err
    assert f"`{line.split()[0]}`" in result.err
    assert hint in result.err


@pytest.mark.parametrize(
    ("content", "status"),
    [
        (codecs.BOM_UTF8 + b"[tool.stripelint]\naudit = true\n", 0),
        (b"[tool.other\n", 0),
        (b'tool = "stripelint"\n', 0),
        (b"[tool.stripelint\n", 2),
        (b"[tool.stripelint]\n# \xff\n", 2),
        (b"[tool]\nstripelint = 1\n", 2),
    ],
)
def test_odd_files(run, root, content, status):
    (root / "pyproject.toml").write_bytes(content)
    result = run()
    assert result.status == status
    assert ("pyproject.toml" in result.err) == bool(status)


def test_a_pyproject_without_the_table_is_passed_over(run, root, analyser, monkeypatch):
    write(root, {"pyproject.toml": table('effects = ["ship"]'), "api/pyproject.toml": "[project]"})
    write(root, {"api/a.py": "ship()"})
    monkeypatch.chdir(root / "api")
    run()
    assert analyser.calls[0].declarations.effects == ("ship",)


@pytest.mark.parametrize("named", [".", "services", "services/api", "services/api/a.py"])
def test_a_folder_with_settings_is_the_same_project_however_it_is_named(run, root, analyser, named):
    files = {"services/api/pyproject.toml": table('effects = ["ship"]'), "b.py": ""}
    write(root, {**files, "services/api/a.py": "ship()"})
    assert "Not analysed" not in run(named).err
    *outer, inner = analyser.calls
    assert (inner.project.root, inner.project.sources) == (root / "services/api", ["a.py"])
    assert inner.declarations.effects == ("ship",)
    assert [call.project.sources for call in outer] in ([], [["b.py"]])


def test_settings_above_the_repository_keep_their_meaning(run, root, analyser):
    write(root.parent, {"pyproject.toml": table('exclude = ["project/old", "/new"]')})
    write(root, {"old/a.py": "", "new/a.py": ""})
    run()
    assert analyser.calls[0].project.sources == ["new/a.py"]


def test_every_finding_rests_on_the_settings(run, root, analyser):
    analyser.outcome = Analysis(findings=(finding(),))
    write(root, {"pyproject.toml": "[project]"})
    assert run("pyproject.toml").status == 0
    write(root, {"pyproject.toml": table()})
    assert run("pyproject.toml").status == 1


@pytest.mark.parametrize(
    ("pattern", "rebased"),
    [
        ("*.gen.py", ["/**/*.gen.py"]),
        ("a/b/old/", ["/old/"]),
        ("!/a/*/keep.py", ["!/keep.py"]),
        ("a/other/old", []),
        ("/a", ["*"]),
        ("b/", ["*", "/**/b/"]),
        ("**/b/old", ["/old", "/**/b/old"]),
    ],
)
def test_rebasing_a_pattern(pattern, rebased):
    assert list(patterns.rebase([pattern], PurePath("a/b"))) == rebased


def test_which_file_in_a_folder_wins(run, root, analyser):
    for name in ("pyproject.toml", "stripelint.toml", ".stripelint.toml"):
        line = f'effects = ["{name.replace(".", "_")}"]'
        write(root, {name: table(line) if name == "pyproject.toml" else line})
        write(root, {"app.py": f"{name.replace('.', '_')}()"})
        run()
        assert analyser.calls[-1].declarations.effects == (name.replace(".", "_"),)


def test_a_named_file_replaces_all_others_and_starts_in_the_working_directory(
    run, root, analyser, monkeypatch
):
    files = {"ci/lint.toml": 'exclude = ["/old"]', "api/stripelint.toml": "nonsense = 1"}
    write(root, files | {"old/a.py": "", "api/old/a.py": ""})
    run("--config", "ci/lint.toml")
    monkeypatch.chdir(root / "api")
    run("--config", "../ci/lint.toml")
    assert [call.project.sources for call in analyser.calls] == [["api/old/a.py"], ["old/a.py"]]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("missing.toml", None, "cannot be read"),
        ("pyproject.toml", "[project]", "no [tool.stripelint] table"),
        ("lint.toml", table(), "one level up"),
        ("lint.toml", "select = [", "not valid TOML"),
    ],
)
def test_a_bad_named_file(run, root, name, content, cause):
    write(root, {name: content} if content else {})
    result = run("--config", name)
    assert result.status == 2
    assert f"{name}: " in result.err
    assert cause in result.err


@pytest.mark.parametrize(
    ("pattern", "left"),
    [
        ("scripts/", ["app/a.py"]),
        ("scripts/*", ["app/a.py"]),
        ("b.py", ["app/a.py"]),
        ("/b.py", ["app/a.py", "scripts/x/b.py"]),
        ("!scripts/**", ["scripts/x/b.py"]),
    ],
)
def test_per_file_ignores(found, root, analyser, pattern, left):
    analyser.outcome = Analysis(findings=(finding(path="app/a.py"), finding(path="scripts/x/b.py")))
    write(root, {"stripelint.toml": f'[per-file-ignores]\n"{pattern}" = ["PAY3"]\n"*" = ["PAY1"]'})
    assert found() == [f"{path}:12 PAY301" for path in left]
    assert len(found("--no-ignores")) == 2


@pytest.mark.parametrize(
    ("settings", "arguments", "severity", "status"),
    [
        ("", "--fail-on error", "error", 1),
        ('severity = {PAY3 = "warning"}', "", "warning", 1),
        ('severity = {PAY3 = "warning"}', "--fail-on error", "warning", 0),
        ('severity = {ALL = "warning"}\nfail-on = "error"', "", "warning", 0),
        ('severity = {ALL = "warning"}\nfail-on = "error"', "--fail-on warning", "warning", 1),
        ('severity = {non-idempotent-handler = "error", PAY3 = "warning"}', "", "error", 1),
    ],
)
def test_severities(run, root, analyser, settings, arguments, severity, status):
    analyser.outcome = Analysis(findings=(finding(),))
    write(root, {"stripelint.toml": settings})
    result = run(*arguments.split())
    assert f"    {severity}: " in result.out
    assert result.status == status


def test_code_that_only_looks_like_tests(run, root, analyser):
    files = {"stripelint.toml": 'include-tests = ["testing/"]'}
    write(root, files | {"testing/kits.py": "", "tests/a.py": ""})
    assert "Not analysed" not in run("testing/kits.py").err
    assert analyser.calls[0].project.sources == ["testing/kits.py"]
