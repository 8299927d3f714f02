"""`python -m benchmarks.memory`: the server's memory over many edits."""

import tempfile
from pathlib import Path

import click

from benchmarks import generated
from benchmarks.editor import Editor
from benchmarks.folders import write
from benchmarks.processes import megabytes, pin, print_table

_SAMPLES = 5


@click.command()
@click.option("--edits", type=click.IntRange(_SAMPLES), default=500, show_default=True)
def main(edits: int) -> None:
    """Edit a handler of a small project, each time to a new text that needs a whole analysis."""
    pin()
    files = generated.handlers(3)
    sizes = {}
    with tempfile.TemporaryDirectory() as scratch:
        project = Path(scratch, "project")
        (project / ".git").mkdir(parents=True)
        write(project, files)
        name = next(name for name, text in files.items() if "construct_event" in text)
        with Editor(project, variables={"STRIPELINT_CACHE_DIR": f"{scratch}/cache"}) as editor:
            for edit in range(1, edits + 1):
                editor.type(project / name, files[name].replace(" + 1)", f" + {edit})"))
                if edit == 1 or edit % (edits // _SAMPLES) == 0:
                    editor.settle(project / name)
                    sizes[f"{edit:,}"] = f"{megabytes(editor.pid, 'VmRSS'):.1f} MB"
    print_table([["Edits", *sizes], ["Resident memory, with the parser's", *sizes.values()]])


if __name__ == "__main__":
    main()
