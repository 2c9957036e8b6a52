import pytest
from support.box_reports import box_report

from comnsense_ros.core.errors import StorageError
from comnsense_ros.core.wire import encode_report
from comnsense_ros.device.outbox import Outbox


def test_reports_wait_in_order_across_restarts(tmp_path):
    sent = [encode_report(box_report(scan=scan)) for scan in (2, 0, 1)]
    outbox = Outbox(tmp_path)
    for data in sent:
        outbox.put(data)
    outbox.remove(outbox.pending()[0].number)
    outbox.close()

    outbox = Outbox(tmp_path)
    assert len(outbox) == 2
    assert [(letter.key.scan, letter.data) for letter in outbox.pending(9)] == [
        (0, sent[1]),
        (1, sent[2]),
    ]


def test_a_late_acknowledgement_cannot_remove_a_newer_report():
    outbox = Outbox(None)
    outbox.put(encode_report(box_report()))
    (first,) = outbox.pending()
    outbox.remove(first.number)
    outbox.put(encode_report(box_report(scan=1)))
    outbox.remove(first.number)
    assert len(outbox) == 1


def test_two_devices_cannot_share_an_outbox(tmp_path):
    first = Outbox(tmp_path)
    with pytest.raises(StorageError, match="another device"):
        Outbox(tmp_path)
    first.close()
