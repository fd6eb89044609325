import json
import os
from contextlib import suppress
from pathlib import Path

import pytest

from brake.base import paths
from brake.config.editing import update_config
from brake.config.load import load_config


class Files:
    """The scratch machine's two config files."""

    def __init__(self, machine):
        self.root = machine.project
        self.project = Path(paths.project_config(str(self.root)))
        self.user = Path(paths.user_config())

    def save(self, content, path=None):
        """Without a path, it is the project's config, which brake created for the user."""
        if not path and not self.project.exists():
            with suppress(OSError):
                update_config(str(self.project), {})
        path = path or self.project
        path.parent.mkdir(parents=True, exist_ok=True)
        text = json.dumps(content) if isinstance(content, dict) else content
        path.write_bytes(text.encode() if isinstance(text, str) else text)

    def load(self):
        return load_config(str(self.root), os.environ)


@pytest.fixture
def files(machine):
    return Files(machine)
