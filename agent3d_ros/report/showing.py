"""The files of a map that are made from its current revision: the report, and the marks on the answers."""

from agent3d_ros.core.files.atomic import Draft
from agent3d_ros.report.answers import ANSWERS, mark_answers, read_page
from agent3d_ros.report.map_report import render_report
from agent3d_ros.scene.semantic_map import SemanticMap
from agent3d_ros.storage.format.manifest import REPORT


def show(draft: Draft, built: SemanticMap, is_whole: bool) -> None:
    """With a journal entry, the report is not drawn again."""
    if is_whole:
        page = render_report(built, earlier=read_page(draft.folder))
        draft.write(REPORT, (mark_answers(draft, built, page) or page).encode(errors="replace"))
    elif (draft.folder / ANSWERS).exists() and (marked := mark_answers(draft, built)):
        draft.write(REPORT, marked.encode(errors="replace"))
