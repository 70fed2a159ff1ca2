"""Finds other people's programs: the system's own, and those of tools/packages/conda."""
import shutil

import pytest

from tools import conda

SYSTEM_PATH = "/usr/bin:/usr/sbin"


def _from_conda(package, command):
    prefix = conda.prefix(package)
    return prefix and str(prefix / "bin" / command)


def _from_system(command):
    """The distribution's own comes first, as a version manager puts scripts on the PATH."""
    return shutil.which(command, path=SYSTEM_PATH) or shutil.which(command)


def _case(name, path, mark):
    return pytest.param(path, id=name, marks=[
        mark, pytest.mark.skipif(not path, reason=f"needs {name}; './dev test' installs it")])


def program(command, package=None):
    """The path of a command, such as ('samply') or ('go', 'go=1.26'). Skips if there is none."""
    path = _from_conda(package or command, command) or (not package and _from_system(command))
    return path or pytest.skip(f"needs {package or command}; './dev test' installs it")


def versions(command, package=None):
    """A parameter for each version of a command: parametrize("java", versions("java", "openjdk")).

    The system's version is also tested on other distributions. Only it runs under sanitizers.
    """
    listed = [name for name in conda.PACKAGES if name.startswith(f"{package or command}=")]
    return [_case(command, _from_system(command), pytest.mark.libraries),
            *(_case(name.replace("=", "-"), _from_conda(name, command), pytest.mark.slow)
              for name in listed)]
