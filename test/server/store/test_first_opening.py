from contextlib import closing

from comnsense_ros.core.storage.database import Database
from comnsense_ros.server.store.database import FILE_NAME, Store


def test_a_reader_may_make_the_tables_while_the_server_opens_a_new_survey(tmp_path, monkeypatch):
    value = Database._value

    def overtaken(database, query):
        found = value(database, query)
        monkeypatch.undo()
        Store(tmp_path / FILE_NAME, migrate=False).close()
        return found

    monkeypatch.setattr(Database, "_value", overtaken)
    with closing(Store(tmp_path / FILE_NAME)) as store:
        assert len(store) == 0
