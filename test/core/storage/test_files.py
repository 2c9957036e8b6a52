import tempfile
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from comnsense_ros.core.errors import StorageError
from comnsense_ros.core.storage.files import CHECKSUMS, write_files

STEPS = st.tuples(st.sampled_from(["user", "write", "remove", "stale"]), st.sampled_from("ab"))


def contents(folder):
    return {file.name: file.read_text() for file in folder.glob("[!.]*")}


@given(st.lists(STEPS, max_size=12))
def test_nothing_that_the_user_wrote_is_lost_and_nothing_of_ours_piles_up(steps):
    with tempfile.TemporaryDirectory() as scratch:
        folder, theirs = Path(scratch), set()
        for number, (step, name) in enumerate(steps):
            if step == "user":
                theirs.discard(contents(folder).get(name))
                theirs.add(f"user {number}")
                (folder / name).write_text(f"user {number}")
            elif step == "stale":
                write_files({}, folder, is_stale=name.__eq__)
                assert contents(folder).get(name, "user").startswith("user")
            else:
                content = f"ours {number}" if step == "write" else None
                write_files({name: content}, folder)
                assert contents(folder).get(name) == content
        assert theirs <= set(contents(folder).values())
        assert {text for name, text in contents(folder).items() if "." in name} <= theirs


def test_a_damaged_list_costs_a_backup_and_reaches_no_other_folder(tmp_path):
    folder, told = tmp_path / "out", []
    write_files({"a": "1"}, folder)
    (tmp_path / "a").write_text("1")
    listed = (folder / CHECKSUMS).read_bytes()
    (folder / CHECKSUMS).write_bytes(b"\xff\n" + listed.replace(b"  a", b"  ../a"))
    write_files({"a": "2"}, folder, told.append, is_stale=lambda name: True)
    assert (sorted(contents(folder).values()), len(told)) == (["1", "2"], 1)
    assert (tmp_path / "a").exists()


def test_a_finished_file_is_moved_into_place(tmp_path):
    for text in "first", "second":
        (tmp_path / ".partial").write_text(text)
        write_files({"graph.mcap": tmp_path / ".partial"}, tmp_path)
    assert contents(tmp_path) == {"graph.mcap": "second"}


def test_a_folder_in_the_way_is_one_line(tmp_path):
    (tmp_path / "plan.json").mkdir()
    with pytest.raises(StorageError, match=r"plan\.json: cannot be written"):
        write_files({"plan.json": "{}"}, tmp_path)
