"""Archives SOURCE, and prints the archive's path for the job that follows."""

import os
import shutil
from pathlib import Path

# Named for the occurrence, so that a retry replaces its own archive and makes no second one.
day = os.environ["MATINS_SCHEDULED_FOR"][:10]
print(shutil.make_archive(str(Path(os.environ["ARCHIVES"], day)), "gztar", os.environ["SOURCE"]))
