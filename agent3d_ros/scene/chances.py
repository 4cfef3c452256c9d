"""The chance that an object has a label, and what a chance must be to count as likely or as sure."""

from collections.abc import Collection

from agent3d_ros.scene.objects import MapObject, ObjectNaming

LIKELY = 0.5  # less is no find
SURE = 0.8  # less is said with "probably"
GUESS_SHARE = 0.4  # a guess that was stored without its chance is right at most this often, or it would be the name
STILL_UNTAUGHT = 0.4


def chance_of(thing: MapObject, labels: Collection[str]) -> float:
    """The chance that it has one of these labels. A label that a person gave is certain."""
    chance = sum((chance for label, chance in _chances(thing) if label in labels), 0.0)
    return min(1.0, max(chance, untaught_chance(thing.untaught, labels)))


def untaught_chance(untaught: ObjectNaming | None, labels: Collection[str]) -> float:
    """A taught thing may still be what the models named it, as soup is still a can. So a ban on cans still holds."""
    return STILL_UNTAUGHT if untaught and untaught.is_named and untaught.label in labels else 0.0


def _chances(thing: MapObject) -> tuple[tuple[str, float], ...]:
    if thing.chances and thing.chances[0][0] == thing.likeliest_label:
        return thing.chances
    if not thing.is_named:
        return ((thing.likeliest_label, GUESS_SHARE * thing.confidence),)
    return ((thing.label, thing.confidence),)
