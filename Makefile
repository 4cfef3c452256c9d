AGENT3D := .venv/bin/agent3d

.PHONY: setup demo test lint ros demo-ros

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

test: .venv/.tests-ready
	.venv/bin/python -m pytest --ignore test/ros

lint: .venv/.tests-ready
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy
