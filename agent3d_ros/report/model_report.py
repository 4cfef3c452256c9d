"""The report of a modelling run, as a page or as a notebook's output."""

import base64
from pathlib import Path

from agent3d_ros.modelling.runs import ModellingRun
from agent3d_ros.report.templates import TEMPLATES


def render_model_report(run: ModellingRun, folder: Path, whole_page: bool = True) -> str:
    pictures = {
        attempt.number: "data:image/jpeg;base64," + base64.b64encode(file.read_bytes()).decode()
        for attempt in run.attempts
        if attempt.facts and (file := attempt.file(folder, ".jpg")).exists()
    }
    template = TEMPLATES.get_template("model.html" if whole_page else "model_run.html")
    return template.render(run=run, best=run.best, pictures=pictures)
