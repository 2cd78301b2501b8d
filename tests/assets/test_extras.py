import pytest

from assets.errors import InputError
from assets.extras import import_extra


def test_a_missing_extra_names_a_command_for_a_clone_and_one_for_a_wheel():
    commands = r'`.tools/uv sync --extra viewer --inexact`.*`pip install "viser[^" ;]*"`'
    with pytest.raises(InputError, match=f"no_such_library is not installed.*{commands}"):
        import_extra("no_such_library", "viewer")
