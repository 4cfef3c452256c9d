"""Object search: on any robot, and in a simulator from a source and a request to a report."""

from pathlib import Path

from agent3d_ros.app.robot.run import RobotRun
from agent3d_ros.app.robot.run_folder import RunFolder, tell
from agent3d_ros.app.robot.simulators import simulated_robot
from agent3d_ros.language.parsing.orders import check_writing, is_plain_request
from agent3d_ros.language.parsing.requests import read_request
from agent3d_ros.navigation.search.loop import Policy, SearchResult
from agent3d_ros.settings import Settings, load_settings
from agent3d_ros.storage.map_folder import load_map


def find(
    source: str | Path, request: str, output: str | Path | None = None, settings: Settings | None = None
) -> SearchResult:
    """Search `source` with a simulated robot, and write the run's report in the folder `output` if one is given."""
    settings, folder = settings or load_settings(), None if output is None else RunFolder(Path(output), "search.json")
    known_map = load_map(settings.known_map) if settings.known_map else None
    with simulated_robot(source, settings) as robot:
        result = search_with(run := RobotRun(robot, settings, known_map, tell), request)
    if folder:
        folder.write(request, {"request": request, **result.summary()}, result, run)
    return result


def search_with(run: RobotRun, request: str) -> SearchResult:
    """Only bad input is raised; the rest is the result's outcome."""
    check_writing(request)
    is_for_vlm = run.by_compass and request.strip() and is_plain_request(request)
    errands = [] if is_for_vlm else read_request(request, run.asker)
    run.check(errands)
    places = [errand.place for errand in errands if errand.place]

    def policy() -> Policy:
        for place in places[:-1]:
            run.policies.ban(place)
        return run.compass(request) if run.by_compass else run.policies.to(places[-1])

    return run.trip.result(run.trip.pursue(policy))
