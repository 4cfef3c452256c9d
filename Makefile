AGENT3D := .venv/bin/agent3d

.PHONY: setup demo test test-core test-isolated test-gazebo lint ros gazebo demo-ros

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

test-isolated: .venv/.tests-ready ros
	$(AGENT3D) doctor # also fetches the models, which these tests' own network cannot
	scripts/isolated.sh .venv/bin/python -m pytest test/cluster
	. .ros/activate && scripts/isolated.sh python -m pytest test/ros

test-gazebo: .venv/.tests-ready gazebo
	$(AGENT3D) doctor # for the models, as above
	scripts/isolated.sh .venv/bin/python -m pytest test/gazebo

lint: .venv/.tests-ready
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy

ros:
	scripts/ros.sh

gazebo:
	scripts/gazebo.sh
