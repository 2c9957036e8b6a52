from comnsense_ros.nodes.device.spool import Spool
from comnsense_ros.recordings.messages.kinds import Kind, Sample

SAMPLES = [Sample(f"/camera_{n % 2}", Kind.DEPTH, bytes([n]) * 100 * n) for n in range(1, 6)]


def test_a_spool_takes_samples_until_its_reader_has_caught_up(tmp_path):
    spool = Spool(tmp_path)
    assert all(map(spool.put, SAMPLES[:3]))
    first = spool.get()
    assert all(map(spool.put, SAMPLES[3:]))
    assert not list(tmp_path.iterdir())
    assert [first, *iter(spool.get, None)] == SAMPLES
    assert (spool.put(first), spool.get(), spool.size) == (False, None, 0)


def test_a_full_spool_lets_no_later_sample_overtake_one_that_it_refused(tmp_path):
    spool = Spool(tmp_path, most_bytes=450)
    assert [spool.put(sample) for sample in (*SAMPLES[:3], SAMPLES[0])] == [True, True] + [
        False
    ] * 2
    assert list(iter(spool.get, None)) == SAMPLES[:2]
