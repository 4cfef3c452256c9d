from support.flats import GRAY, made_up_map


def test_a_thing_is_on_what_carries_it():
    assert {thing.id: thing.on for thing in made_up_map().objects if thing.on is not None} == {3: 0, 8: 6}


def test_what_has_its_holder_overhead_is_inside_it():
    shelf = ("bookshelf", (1, 2), (1, 1.4), (0, 1.8), GRAY)
    books = ("books", (1.2, 1.6), (1.08, 1.32), (0.8, 1.0), GRAY)
    assert [thing.inside for thing in made_up_map((shelf, books)).objects] == [None, 0]


def test_a_chair_under_a_table_is_not_on_it():
    table = ("table", (1, 2.4), (1, 2), (0, 0.76), GRAY)
    chair = ("chair", (1.4, 1.8), (1.2, 1.6), (0, 0.68), GRAY)
    assert [(thing.on, thing.inside) for thing in made_up_map((table, chair)).objects] == [(None, None)] * 2
