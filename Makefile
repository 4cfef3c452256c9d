# .venv must not see a sourced ROS: that has libraries for another Python, and may have an older copy of this package.
PLAIN := env -u PYTHONPATH
AGENT3D := $(PLAIN) .venv/bin/agent3d
PYTEST := $(PLAIN) .venv/bin/python -m pytest
export PYTEST_DISABLE_PLUGIN_AUTOLOAD := 1
export ROS_PYTHON_CHECK_FIELDS := 1
HAZARD_TESTS := test/ros/test_hazards.py
# These folders need an environment or a network of their own.
APART := $(addprefix --ignore test/,ros cluster gazebo install llama)
WORKERS ?= 2
BALANCED := OMP_NUM_THREADS=1 $(PYTEST) -p xdist --numprocesses $(WORKERS) --dist loadfile
TOGETHER = OMP_NUM_THREADS=1 $(MAKE) --jobs 3 --keep-going --output-sync=target --assume-old=doctor --assume-old=ros
HAZARD_PARTS := $(addprefix test-hazards-,nav2 goal_pose cmd_vel)

.PHONY: setup demo demo-ros test test-quick test-core test-ros test-hazards test-cluster test-gazebo test-install \
	test-ubuntu test-llama lint doctor ros gazebo llama $(HAZARD_PARTS)

setup: .venv/.ready

.venv/.ready: pyproject.toml scripts/setup.sh scripts/common.sh scripts/keep_torch.py
	scripts/setup.sh
	touch $@

.venv/.tests-ready: .venv/.ready
	scripts/setup.sh test
	touch $@

demo: setup
	$(AGENT3D) map demo -o out/demo
	$(AGENT3D) ask out/demo "Where is the printer?" "How many beds are there?"
	@echo "Open $(CURDIR)/out/demo/report.html in a browser."

demo-ros: ros
	. .ros/activate && python -m agent3d_ros.nodes.demo out/demo-ros

# The hazard tests measure how far a base goes in real time, so no other part runs beside them.
test: .venv/.tests-ready
	$(MAKE) --jobs 2 --output-sync=target doctor ros
	+$(TOGETHER) test-hazards
	+$(TOGETHER) test-core test-ros $(ALSO) test-cluster test-install

test-quick: .venv/.tests-ready
	$(BALANCED) $(APART) -m "not models and not slow"

test-core: doctor
	$(BALANCED) $(APART)

# Also fetches the models, which the isolated tests' own network cannot, and which the parts must not all fetch.
doctor: .venv/.tests-ready
	$(AGENT3D) doctor

test-ros: doctor ros
	. .ros/activate && scripts/isolated.sh python -m pytest test/ros --ignore $(HAZARD_TESTS)

test-hazards: $(HAZARD_PARTS)

# By driver. Nav2's part also takes each test that names none.
test-hazards-nav2: CHOSEN = not goal_pose and not cmd_vel
test-hazards-goal_pose test-hazards-cmd_vel: CHOSEN = $(@:test-hazards-%=%)
$(HAZARD_PARTS): doctor ros
	. .ros/activate && scripts/isolated.sh python -m pytest $(HAZARD_TESTS) -k "$(CHOSEN)"

# Ray lowers its workers' priority, and the other parts would then starve them.
test-cluster: doctor
	RAY_worker_niceness=0 scripts/isolated.sh $(PYTEST) test/cluster

test-gazebo: doctor gazebo
	scripts/isolated.sh $(PYTEST) test/gazebo

# Against a real server with a small model. It is no part of make test.
test-llama: llama
	scripts/isolated.sh $(PYTEST) test/llama

test-install: .venv/.tests-ready
	$(PYTEST) test/install

# Also the whole of make ros and make demo-ros on the imitation of Ubuntu 22.04, which takes minutes and gigabytes.
test-ubuntu: doctor
	AGENT3D_WHOLE_INSTALL=1 $(PYTEST) test/install

lint: .venv/.tests-ready
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	$(PLAIN) .venv/bin/mypy

ros:
	scripts/ros.sh

gazebo:
	scripts/gazebo.sh

llama: .venv/.tests-ready
	scripts/llama.sh
