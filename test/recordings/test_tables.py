import pytest

from comnsense_ros.core.errors import RecordingError
from comnsense_ros.quality.labels import labels_from_rows
from comnsense_ros.recordings.tables import read_table, rows_of


@pytest.mark.parametrize(
    "text",
    [
        "1.5 2 3\n4 5 6.25",
        "id,Z,Y,X\na,3,2,1.5\nb,6.25,5,4",
        "\ufeffX,Y,Z,I\r\n1.5,2,3,9\r\n\r\n4,5,6.25,9\r\n",
        "My scan\n2\n1,5;2;3\n4;5;6,25\n",
        "1,5\t2\t3\n4\t5\t6,25\n7 8",
        "id,X (m),Y (m),Z (m)\n1,1.5,2,3\n2,4,5,6.25",
        "id X [m] Y [m] Z [m]\n1 1.5 2 3\n2 4 5 6.25",
        "n;x_m;y_m;z_m;i\n1;1,5;2;3;#N/A\n2;4;5;6,25;7",
        '# comment\n"1.5", "2", "3"\n4, 5, 6.25 # note\n',
    ],
)
def test_tables_as_people_save_them(text, tmp_path):
    (tmp_path / "a").write_bytes(text.encode())
    assert read_table(tmp_path / "a", "xyz").tolist() == [[1.5, 2, 3], [4, 5, 6.25]]


def test_a_bad_line_is_named(tmp_path):
    (tmp_path / "a.xyz").write_text("1 2 3\n4 five 6\n7 8 9\n")
    with pytest.raises(RecordingError, match=r"line 2 of a\.xyz is not x y z: 'five' is no"):
        read_table(tmp_path / "a.xyz", "xyz")


@pytest.mark.parametrize("line", [0, 1, 2])
@pytest.mark.parametrize("error", ["#REF!", "#N/A", "#DIV/0!", "#BEZUG!", "####"])
def test_a_spreadsheets_error_is_no_comment(error, line, tmp_path):
    rows = [f"{error if n == line else n},2,3,good" for n in range(3)]
    (tmp_path / "a.csv").write_text("\n".join(rows))
    with pytest.raises(RecordingError, match=f"line {line + 1} .* holds #"):
        read_table(tmp_path / "a.csv", "xyz")
    with pytest.raises(RecordingError, match=f"line {line + 1} is not three numbers"):
        labels_from_rows(rows_of(tmp_path / "a.csv"))


def test_a_heading_that_lacks_a_column_lets_no_id_stand_in(tmp_path):
    (tmp_path / "a.csv").write_text("id,X (m),Y (m)\n1,2,3\n")
    with pytest.raises(RecordingError, match="does not head all of x y z"):
        read_table(tmp_path / "a.csv", "xyz")


def test_a_first_row_of_misspelt_numbers_is_named_and_not_skipped(tmp_path):
    (tmp_path / "a.csv").write_text("N;E;Z\nm;m;m\n5.200,5;1.500,5;2\n1;2;3\n4;5;6\n")
    with pytest.raises(RecordingError, match=r"line 3 .* is no number"):
        read_table(tmp_path / "a.csv", "xyz")
