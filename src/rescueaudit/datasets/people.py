"""Which classes are people."""

_PEOPLE = {"person", "people", "pedestrian", "human", "survivor", "victim", "casualty", "swimmer"}


def is_person(class_name: str) -> bool:
    return class_name.casefold() in _PEOPLE
