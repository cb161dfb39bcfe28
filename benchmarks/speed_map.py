"""`rescueaudit locate` on a large simulated search, from its CSV files to its map."""

import tempfile
from pathlib import Path

from timing import Row, interleaved

from rescueaudit.search.run import Search, run_search
from rescueaudit.settings.locate import FlightSettings
from rescueaudit.simulation.flights import simulate_flights


def measure() -> list[Row]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        flight = FlightSettings(flights=1, pattern="search", lanes=20, photos=50, targets=200)
        simulate_flights(flight, folder)
        search = Search(folder / "frames.csv", folder / "dem.tif", folder / "detections.csv")
        seconds = interleaved({"ours": lambda: run_search(search, folder / "found")}, rounds=1)["ours"]
        megabytes = (folder / "found" / "map.html").stat().st_size / 1e6
    job = "Locate 200 people in 1,000 photos and map the ground in view"
    return [Row(job, seconds, note=f"simulated boxes, no crops; the map is {megabytes:.1f} MB")]


if __name__ == "__main__":
    print(*measure(), sep="\n")
