import psutil
from support.graph import until

from comnsense_ros.nodes.runtime.graph import NodeSpec


def test_missing_loops_compile_in_a_child_that_ctrl_c_ends(graph, tmp_path):
    extractor = NodeSpec("wall_extractor", "/robot")
    device = graph.start(extractor, NUMBA_CACHE_DIR=str(tmp_path / "no_loops"))
    device.says("compiling the loops")
    (compiler,) = until(psutil.Process(device.pid).children)
    assert device.interrupt() == 0
    assert not compiler.is_running()
