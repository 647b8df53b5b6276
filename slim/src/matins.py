"""What `import matins` finds in matins-slim: it turns itself into the package in `matins_slim/matins/`.

The code is kept there, and not in `matins/`, so that the two distributions share no module. Installing, upgrading
or removing one then leaves the other's code whole. Where both are installed, the full one is used.
"""

import sys
from importlib.machinery import PathFinder
from os.path import dirname, join

if __name__ == "__main__":
    from matins.cli import main

    main()
else:
    _folders = [*sys.path, join(dirname(__file__), "matins_slim")]  # noqa: PTH118, PTH120 - pathlib is slow to import
    _found = (PathFinder.find_spec(__name__, [folder]) for folder in _folders)
    _package = next(each for each in _found if each and each.loader and each.submodule_search_locations)
    # In place, so that a thread which imports it meanwhile waits for this very module.
    __package__ = __name__
    __file__ = __spec__.origin = _package.origin
    __path__ = __spec__.submodule_search_locations = _package.submodule_search_locations
    __loader__ = __spec__.loader = _package.loader
    __loader__.exec_module(sys.modules[__name__])
