AGENT3D := .venv/bin/agent3d

.PHONY: setup demo test test-core test-isolated test-gazebo lint doctor ros gazebo demo-ros

setup: .venv/.ready

.venv/.ready: pyproject.toml scripts/setup.sh scripts/common.sh
	scripts/setup.sh
	touch $@

.venv/.tests-ready: .venv/.ready
	scripts/setup.sh test
	touch $@

demo: setup
	$(AGENT3D) map demo -o out/demo
	$(AGENT3D) ask out/demo "What colour is the sofa?"
	@echo "Open $(CURDIR)/out/demo/report.html in a browser."

demo-ros: ros
	. .ros/activate && python -m agent3d_ros.nodes.demo out/demo-ros

test: test-core test-isolated

test-core: .venv/.tests-ready
	.venv/bin/python -m pytest --ignore test/ros --ignore test/cluster --ignore test/gazebo

# Also fetches the models, which the isolated tests' own network cannot.
doctor: setup
	$(AGENT3D) doctor

test-isolated: .venv/.tests-ready ros doctor
	scripts/isolated.sh .venv/bin/python -m pytest test/cluster
	. .ros/activate && scripts/isolated.sh python -m pytest test/ros

test-gazebo: .venv/.tests-ready gazebo doctor
	scripts/isolated.sh .venv/bin/python -m pytest test/gazebo

lint: .venv/.tests-ready
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy

ros:
	scripts/ros.sh

gazebo:
	scripts/gazebo.sh
