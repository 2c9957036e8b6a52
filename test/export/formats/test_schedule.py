import csv

import pytest
from support.small_office import renamed, small_office

from comnsense_ros.export.formats import export_plan


def schedule(plan, folder, delimiter=","):
    (path,) = export_plan(plan, "csv", folder)
    assert path.read_bytes().startswith(b"\xef\xbb\xbf")
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file, delimiter=delimiter))


def test_the_schedule(tmp_path):
    header, *rows = schedule(small_office(device="Zoë"), tmp_path)
    rows = [{key: cell for key, cell in zip(header, row, strict=True) if cell} for row in rows]
    assert rows[0] == {
        **{"level": "0", "id": "room_1", "name": "Room 1", "kind": "room", "status": "measured"},
        **{"area_m2": "20.0", "perimeter_m": "18.0", "width_m": "4.0", "length_m": "5.0"},
        **{"outline_seen": "0.9", "doors": "1", "leads_to": "hallway_1"},
        "measured_by": "Zoë (1 scan)",
    }
    assert rows[2] == {
        **{"level": "0", "id": "room_3", "name": "Room 3", "kind": "room", "status": "inferred"},
        **{"inferred_area_m2": "20.0", "probability": "0.72"},
        **{"doors": "1", "leads_to": "hallway_1"},
    }
    assert (rows[4]["level"], rows[4]["area_m2"], rows[4].get("width_m")) == ("1", "40.8", None)


@pytest.mark.parametrize("name", ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1", "a;=1", 'a",=1\r\n=2'])
@pytest.mark.parametrize("delimiter", [",", ";"])
def test_no_name_becomes_a_formula(tmp_path, name, delimiter):
    rows = schedule(renamed(small_office(device=name), name), tmp_path, delimiter)
    assert len(rows) == 6
    assert delimiter == ";" or rows[1][1].lstrip().startswith(("'", "a"))
    assert not [cell for row in rows for cell in row if cell.lstrip().startswith(tuple("=+-@"))]
