import os
import subprocess
import sys

import pytest


@pytest.mark.arviz
def test_arviz_is_imported_where_no_cache_folder_can_be_made(tmp_path):
    (tmp_path / "file").touch()
    code = "from crosstopic.inference.internal import import_arviz; import_arviz().rhat"
    environment = os.environ | {"XDG_CACHE_HOME": str(tmp_path / "file" / "cache")}
    environment["MPLCONFIGDIR"] = str(tmp_path)
    subprocess.run([sys.executable, "-c", code], env=environment, check=True)
