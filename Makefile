# `make demo` and `make test` need only Python 3.10 to 3.14 and make.
PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --no-compile --disable-pip-version-check

# A sourced ROS 2 brings its own rclpy, built against the system's numpy. Without one, x86-64
# Linux gets the community wheels. Elsewhere only what needs no ROS runs.
ifneq ($(shell $(PYTHON) -c "import rclpy, numpy; print(1)" 2>/dev/null),)
  ROS := $(if $(findstring $(CURDIR)/.venv,$(shell $(PYTHON) -c "import rclpy; print(rclpy.__file__)")),wheels,sourced)
else
  ROS := $(if $(filter Linux-x86_64,$(shell uname -s)-$(shell uname -m)),wheels,none)
endif
NUMPY := $(if $(filter sourced,$(ROS)),$(shell $(PYTHON) -c "import numpy; print(numpy.__version__[0])"),2)
PINS := requirements/pins-numpy$(NUMPY).txt
WHEELS := $(filter wheels,$(ROS))
# The default editable mode loses to any folder called sim_nodes, such as this one from its parent.
INSTALL := $(PIP) -c $(PINS) --config-settings editable_mode=compat
READY := .venv/ros-$(ROS)
OTHER_ROS := $(filter-out $(READY),$(wildcard .venv/ros-*))

export ROS_AUTOMATIC_DISCOVERY_RANGE := LOCALHOST
# pip compiles nothing here. Without cached bytecode, every node would take seconds more to start.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: setup demo gazebo quick test test-live test-offline lint kernels bench docs pins

setup: $(READY)

$(READY): setup.py $(PINS)
	@$(PYTHON) -c "import sys; sys.exit(None if (3, 10) <= sys.version_info[:2] <= (3, 14) else 'Needs Python 3.10 to 3.14: try make PYTHON=python3.12')"
	@echo "Installing into .venv (ROS: $(ROS)). This takes a minute or two, once."
	@test -z "$(OTHER_ROS)" || { echo ".venv was made for another ROS set-up: remove it first."; exit 1; }
	@test -x $(BIN)/python || $(PYTHON) -m venv $(if $(filter sourced,$(ROS)),--system-site-packages) .venv
	$(INSTALL) -e ".[console,learning,sweep$(if $(WHEELS),$(shell echo ,ros))]"
	@touch $@

.venv/ready-to-test: $(READY) $(wildcard requirements/*.in)
	$(INSTALL) -e ".[test]" -r requirements/test.in \
		$(if $(WHEELS),-r requirements/ros-test.in -r requirements/oracles.in)
	@touch $@

demo: $(READY)
	$(BIN)/sim-nodes demo

# Gazebo's Python must be the one that it was built for. It borrows our packages from .venv.
GAZEBO := gz-sim=10 gz-sim-python gz-math-python gz-msgs-python gz-transport-python sdformat-python
.gazebo/bin/python:
	micromamba create -q -y -p ./.gazebo -c conda-forge $(GAZEBO) python=$$( \
		$(or $(wildcard $(BIN)/python),$(PYTHON)) -c "import sys; print(*sys.version_info[:2], sep='.')")

.gazebo/run: | .gazebo/bin/python $(READY)
	$(BIN)/python -c "import site; print(*site.getsitepackages(), '$(CURDIR)', sep='\n')" \
		> $$(.gazebo/bin/python -c "import site; print(site.getsitepackages()[0])")/sim_nodes.pth
	printf '#!/bin/sh\nexec micromamba run -p "%s" python "$$@"\n' "$(CURDIR)/.gazebo" > $@
	chmod +x $@

gazebo: .gazebo/run
	.gazebo/run examples/gazebo_soil.py

lint: .venv/ready-to-test
	$(BIN)/python -m ruff check .
	$(BIN)/python -m ruff format --check .
	$(BIN)/python -m mypy
	$(BIN)/lint-imports

kernels: kernels-rover kernels-haptics
kernels-%: $(READY)
	$(BIN)/python test/warm.py $*

# Leaves out the tests that run against the wall clock, and those marked as slow.
quick: .venv/ready-to-test
	$(BIN)/python -m ruff check .
	$(BIN)/python -m pytest -q -n 2 --dist loadgroup -m "not slow and not live"

test:
	@$(MAKE) --no-print-directory -j4 kernels lint $(if $(shell command -v micromamba),.gazebo/run)
	@$(MAKE) --no-print-directory -j2 --output-sync=target test-live test-offline

# Live tests mostly wait. The others use the processor meanwhile, and give way to them.
test-live: .venv/ready-to-test
	$(BIN)/python -m pytest -q -m live -p no:cacheprovider

test-offline: .venv/ready-to-test
	nice -n 5 $(BIN)/python -m pytest -q -n 2 --dist loadgroup -m "not live"

bench: .venv/ready-to-test
	@test -d .chrono || micromamba create -q -y -p ./.chrono -c conda-forge pychrono=7.0.0 \
		|| conda create -q -y -p ./.chrono -c conda-forge pychrono=7.0.0 \
		|| echo "Chrono cannot be installed without micromamba or conda, so it is skipped."
	$(BIN)/python benchmarks/rover.py
	$(BIN)/python benchmarks/release.py
	$(BIN)/python benchmarks/steps.py
	@$(MAKE) --no-print-directory .gazebo/run || echo "Gazebo needs micromamba, so it is skipped."
	$(BIN)/python benchmarks/hosts.py
	$(BIN)/python benchmarks/sensors.py
	$(BIN)/python benchmarks/haptics.py
	$(BIN)/python benchmarks/live.py
	$(BIN)/python benchmarks/scaling.py
	$(BIN)/python benchmarks/traverse.py
	$(BIN)/python benchmarks/console.py 0

docs: $(READY)
	$(BIN)/python docs/reference.py

# Needs uv.
COMPILE := uv pip compile --quiet --no-header --no-annotate --universal setup.py requirements/test.in \
	--extra console --extra learning --extra sweep --extra test
pins:
	$(COMPILE) --python-version 3.10 --extra ros requirements/ros-test.in requirements/oracles.in -o requirements/pins-numpy2.txt
	$(COMPILE) --python-version 3.10 -c requirements/numpy1.in -o requirements/pins-numpy1.txt
