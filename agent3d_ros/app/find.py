"""Object search: on any robot, and in a simulator from a source and a request to a report."""

from pathlib import Path

from agent3d_ros.app.robot.run import RobotRun, simulated_run
from agent3d_ros.app.robot.run_folder import RunFolder
from agent3d_ros.language.parsing.instructions import read_request
from agent3d_ros.language.parsing.orders import check_writing, is_plain_request
from agent3d_ros.navigation.search.decision import Policy
from agent3d_ros.navigation.search.loop import SearchResult
from agent3d_ros.settings import Settings, load_settings


def find(
    source: str | Path, request: str, output: str | Path | None = None, settings: Settings | None = None
) -> SearchResult:
    """Search `source` with a simulated robot, and write the run's report in the folder `output` if one is given."""
    folder = None if output is None else RunFolder(Path(output), "search.json")
    with simulated_run(source, settings or load_settings()) as run:
        result = search_with(run, request)
    if folder:
        folder.write(request, {"request": request, **result.summary()}, result, run)
    return result


def search_with(run: RobotRun, request: str) -> SearchResult:
    """Only bad input is raised; the rest is the result's outcome."""
    check_writing(request)
    is_for_vlm = run.by_compass and request.strip() and is_plain_request(request)
    steps = [] if is_for_vlm else read_request(request, run.asker)
    run.check(steps)
    places = [step.place for step in steps if step.place]  # those to keep away from, and last the one to find

    def policy() -> Policy:
        for place in places[:-1]:
            run.policies.ban(place)
        return run.compass(request) if run.by_compass else run.policies.to(places[-1])

    return run.navigation.result(run.navigation.pursue(policy))
