from comnsense_ros.nodes.runtime.network import private_domain


def test_parallel_runs_get_domains_of_their_own():
    with private_domain() as first, private_domain() as second:
        assert first != second
