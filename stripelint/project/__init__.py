"""Find a project's files, its module names and the version of the Stripe SDK that it pins."""

from stripelint.project.imports import ModuleRef
from stripelint.project.project import Overlay, Project
from stripelint.project.reading import MAX_FILE_SIZE, SourceError
from stripelint.project.root import find_root
from stripelint.project.sdk import SdkVersion
from stripelint.project.searches import Query

__all__ = [
    "MAX_FILE_SIZE",
    "ModuleRef",
    "Overlay",
    "Project",
    "Query",
    "SdkVersion",
    "SourceError",
    "find_root",
]
