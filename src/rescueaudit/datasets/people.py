"""Which classes are people."""

from rescueaudit.spelling import folded

_PEOPLE = {"person", "people", "pedestrian", "human", "survivor", "victim", "casualty", "swimmer"}


def is_person(class_name: str) -> bool:
    return folded(class_name) in _PEOPLE
