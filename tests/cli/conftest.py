import pytest

from tests.cli.robot_files import PENDULUM


@pytest.fixture
def write(tmp_path):
    """Saves a model file, and returns its path."""

    def write(content=PENDULUM, name="my robot.xml"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return str(path)

    return write
