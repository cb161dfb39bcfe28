"""A flight, from whichever files describe it."""

from pathlib import Path

from rescueaudit.geolocation.frames import Frames, read_frames
from rescueaudit.geolocation.terrain import Terrain
from rescueaudit.settings.telemetry import TelemetrySettings


def read_flight(source: Path, terrain: Terrain, settings: TelemetrySettings) -> Frames:
    return read_frames(source)
