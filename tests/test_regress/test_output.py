import os

import pytest

from regress.errors import InputError
from regress.output import check_outputs, whole_file, write_whole


@pytest.mark.parametrize("link", [None, os.symlink, os.link])
def test_an_input_is_never_overwritten_under_any_name(tmp_path, link):
    source = alias = tmp_path / "data.csv"
    source.write_text("precious")
    if link:
        link(source, alias := tmp_path / "alias.csv")
    with pytest.raises(InputError, match="also an input"):
        write_whole(alias, "new", inputs=[source])
    assert source.read_text() == "precious"


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    path = tmp_path / "out.txt"
    path.write_text("old")
    with pytest.raises(KeyboardInterrupt), whole_file(path) as scratch:
        scratch.write_text("half")
        raise KeyboardInterrupt
    assert path.read_text() == "old"
    assert list(tmp_path.iterdir()) == [path]


def test_a_replaced_file_keeps_its_permissions(tmp_path):
    path = tmp_path / "out.txt"
    path.touch(mode=0o600)
    write_whole(path, "θ")
    assert path.read_text(encoding="utf-8") == "θ"
    assert path.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize(
    ("names", "cause"),
    [(["a", "a"], "another output"), (["."], "is a folder"), (["missing/a"], "no folder")],
)
def test_unusable_outputs_are_refused(tmp_path, names, cause):
    with pytest.raises(InputError, match=cause):
        check_outputs([tmp_path / name for name in names])


def test_a_new_file_is_made_in_its_own_folder_and_has_that_folders_permissions(tmp_path):
    (tmp_path / "usual.txt").touch()
    with whole_file(tmp_path / "out.txt") as scratch:
        assert scratch.parent == tmp_path.resolve()
    assert (tmp_path / "out.txt").stat().st_mode == (tmp_path / "usual.txt").stat().st_mode
