from benchmarks.tables import Table


def test_a_table_keeps_its_other_rows_and_the_page_around_it(tmp_path):
    page = tmp_path / "page.md"
    page.write_text("before\n<!-- one -->\n<!-- end -->\n<!-- two -->\n<!-- end -->\nafter\n")
    table = Table(page, "one", ("Name", "Value"))
    table.update(["a", "1"], ["b", ""])
    table.update(["a", "3"])
    assert page.read_text() == (
        "before\n<!-- one -->\n| Name | Value |\n| --- | --- |\n| a | 3 |\n| b |  |\n<!-- end -->\n"
        "<!-- two -->\n<!-- end -->\nafter\n"
    )
