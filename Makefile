PYTHON ?= python3
BIN := .venv/bin
DEMO := out/demo

# .venv brings its own ROS, so a sourced installation must stay out of it.
unexport AMENT_PREFIX_PATH CMAKE_PREFIX_PATH COLCON_PREFIX_PATH LD_LIBRARY_PATH PYTHONPATH ROS_DISTRO

.PHONY: install demo test lint train accuracy bench bench-crowd bench-graph bench-rebuilds faults paper

install: .venv/installed

.venv/installed: setup.py pyproject.toml CMakeLists.txt $(wildcard msg/*.msg srv/*.srv)
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check --editable '.[dev]'
	@$(BIN)/python -m compileall -q comnsense_ros
	@$(BIN)/python -m comnsense_ros.core.machine_code
	@$(BIN)/python -c "import open3d" 2>/dev/null || echo "To simulate walks and read cloud files," \
	"Open3D needs system libraries: sudo apt-get install libusb-1.0-0 libgl1 libegl1 libgomp1"
	@touch $@

demo: install
	$(BIN)/comnsense run $(dir $(wildcard rosbags/*/metadata.yaml)) -o $(DEMO) --fresh
	@echo "The plan's picture is $(DEMO)/plan.svg. For more, open $(DEMO)/report.html."

test: install
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile -ra $(PYTEST_FLAGS)

lint: install
	$(BIN)/ruff format --check
	$(BIN)/ruff check
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

faults: install
	COMNSENSE_LONG_FAULTS=1 $(BIN)/pytest -s test/nodes/test_crashes.py test/nodes/test_many_hosts.py

bench-graph: install
	PYTHONPATH=test $(BIN)/python -m benchmarks.graph $(ONLY)

bench-rebuilds: install
	$(BIN)/python -m benchmarks.rebuilds

bench-crowd: install
	$(BIN)/python -m benchmarks.crowd

train: install
	$(BIN)/pip install --quiet --disable-pip-version-check torch==2.13.0 onnx
	$(BIN)/python -m training $(or $(DRAWINGS),$(COMNSENSE_TEST_DATA)/drawings)

accuracy: install
	$(BIN)/python -m benchmarks.accuracy
	$(BIN)/python -m benchmarks.steadiness

paper: install
	$(BIN)/python -m benchmarks.paper

bench: install
	$(BIN)/python -m benchmarks.peers
