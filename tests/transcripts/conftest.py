import pytest

from tests.transcripts.logs import git


@pytest.fixture
def repo(tmp_path):
    folder = tmp_path.resolve() / "my shop"
    folder.mkdir()
    git(folder, "init")
    return folder
