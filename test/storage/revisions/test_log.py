from agent3d_ros.storage.revisions.log import Contents, Revision, RevisionLog


def log_of(*kinds):
    log = RevisionLog()
    for number, kind in enumerate(kinds, 1):
        log.add(Revision(number, number - 1 or None, kind, "", 0))
        log.contents[number] = Contents()
    return log


def test_the_last_visit_its_edits_and_the_heads_parent_are_never_dropped():
    log = log_of("map", "edit", "update", "edit", "relabel")
    assert [each.number for each in log.since_last_visit()] == [3, 4, 5]
    assert log.droppable() == [1, 2]
    assert log_of("map", "edit", "update").droppable() == [1]


def test_a_pinned_revision_is_not_dropped():
    log = log_of("map", "edit", "map", "update")
    log.set_pinned(2, True)
    assert log.droppable() == [1]


def test_the_room_for_revisions_follows_the_first_size_until_the_map_has_outgrown_it():
    log = RevisionLog(first_bytes=1000)
    assert log.room_bytes(1000) == 1800
    assert log.room_bytes(4000) == 2000


def test_changing_a_parsed_log_does_not_change_the_next_one():
    written = log_of("map", "edit")
    content = written.model_dump_json().encode()
    changed = RevisionLog.parse(content)
    changed.drop(1)
    changed.add(Revision(3, 2, "edit", "", 0))
    assert RevisionLog.parse(content) == written
