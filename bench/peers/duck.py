"""The workloads in DuckDB's SQL.

Takes `JOB [ZONES]`. Each line of standard input is a count of threads and a file of events, with
a tab between them, and is answered with the seconds taken and the count of matches.
"""

import sys
import time
from importlib import resources
from pathlib import Path

import duckdb

EVENTS = """
CREATE OR REPLACE VIEW events AS FROM read_csv(getvariable('file'), auto_detect = false,
    header = true, quote = '', columns = {id: 'INTEGER', time: 'BIGINT', x: 'DOUBLE', y: 'DOUBLE',
    speed: 'DOUBLE', heading: 'DOUBLE'})
"""
MACROS = """
SET preserve_insertion_order = false;
SET enable_progress_bar = false;
SET asof_loop_join_threshold = 0;
CREATE MACRO cell(metres, size) AS floor(metres / size)::INTEGER;
CREATE MACRO square(x, y, size) AS cell(y, size) * 1000 + cell(x, size);
-- When an offset (dx, dy) that changes by (vx, vy) is at `edge` along the axis (ux, uy).
CREATE MACRO reaches(edge, ux, uy, dx, dy, vx, vy) AS
    (edge - dx * ux - dy * uy) / (vx * ux + vy * uy);
"""
ZONES = """
CREATE TABLE zones AS
    SELECT zone, speed_limit, shape, ST_XMin(shape) AS west, ST_XMax(shape) AS east,
        ST_YMin(shape) AS south, ST_YMax(shape) AS north, shape::POLYGON_2D AS outline
    FROM (SELECT unnest($1) AS zone, unnest($2) AS speed_limit,
        ST_GeomFromText(unnest($3)) AS shape)
"""
GRID = """
CREATE TABLE grid AS
    SELECT row * 1000 + col AS square, zone, speed_limit, west, east, south, north, outline
    FROM zones, generate_series(cell(west, 50), cell(east, 50)) cols(col),
        generate_series(cell(south, 50), cell(north, 50)) rows(row)
    WHERE ST_Intersects(shape, ST_MakeEnvelope(col * 50, row * 50, col * 50 + 50, row * 50 + 50))
"""
INSIDE = """
    x BETWEEN west AND east AND y BETWEEN south AND north
    AND ST_Contains(outline, ST_Point2D(x, y))
"""
SPEEDING = f"""
SELECT count(*) FROM events JOIN grid ON square = square(x, y, 50)
WHERE speed > (SELECT min(speed_limit) FROM zones) AND speed > speed_limit AND {INSIDE}
"""
# Squares are twice the reach across, so four of them hold all of an event's partners.
NEAR = """
WITH seen AS MATERIALIZED (SELECT *{extra} FROM events),
probes AS (
    SELECT *, time * 1000000 + square(x - {reach}, y - {reach}, 2 * {reach}) + step AS place
    FROM (SELECT *, unnest([0, 1, 1000, 1001]) AS step FROM seen)),
near AS (
    SELECT a.x AS x{columns} FROM probes a JOIN seen b
    ON a.place = b.time * 1000000 + square(b.x, b.y, 2 * {reach})
    WHERE a.id < b.id AND (b.x - a.x) * (b.x - a.x) + (b.y - a.y) * (b.y - a.y) < {reach} * {reach})
"""
AXES = ["along, ax, ay", "across, ay, -ax", "along, bx, by_", "across, by_, -bx"]
# Two footprints of 4.5 by 1.8 m touch while they overlap along all four of their sides.
EDGES = [f"reaches({axis}, dx, dy, vx, vy), reaches(-{axis}, dx, dy, vx, vy)" for axis in AXES]
QUERIES = {
    "filter": SPEEDING,
    "rules": SPEEDING,
    "fences": f"""
        WITH seen AS MATERIALIZED (SELECT id, time, x, y FROM events),
        spans AS (SELECT id, min(time) AS first, max(time) AS last FROM seen GROUP BY id),
        inside AS (
            SELECT id, time, lag(time) OVER visits AS before, lead(time) OVER visits AS after
            FROM seen JOIN grid ON square = square(x, y, 50) WHERE {INSIDE}
            WINDOW visits AS (PARTITION BY id, zone ORDER BY time))
        SELECT count(*) FILTER (time > first AND before IS DISTINCT FROM time - 1)
            + count(*) FILTER (time < last AND after IS DISTINCT FROM time + 1)
        FROM inside JOIN spans USING (id)""",
    "sequence": """
        WITH seen AS MATERIALIZED (SELECT id, time, speed FROM events WHERE speed > 20 OR speed < 5)
        SELECT count(DISTINCT (fast.id, fast.time))
        FROM (FROM seen WHERE speed < 5) slow ASOF JOIN (FROM seen WHERE speed > 20) fast
        ON slow.id = fast.id AND slow.time > fast.time WHERE slow.time - fast.time <= 10""",
    "pairs": NEAR.format(reach="30.001::DOUBLE", extra="", columns="")
    + "SELECT count(*) FROM near",
    "collision": NEAR.format(
        reach="100.001::DOUBLE",
        extra=", sin(radians(heading)) AS ux, cos(radians(heading)) AS uy",
        columns=""", b.x - a.x AS dx, b.y - a.y AS dy,
            a.ux AS ax, a.uy AS ay, b.ux AS bx, b.uy AS by_,
            b.speed * bx - a.speed * ax AS vx, b.speed * by_ - a.speed * ay AS vy,
            1 + abs(ax * bx + ay * by_) AS straight, abs(ax * by_ - ay * bx) AS skew,
            2.25 * straight + 0.9 * skew AS along, 0.9 * straight + 2.25 * skew AS across""",
    )
    + f"""
        SELECT 2 * count(*) FROM (SELECT
            greatest(0, {", ".join(f"least({both})" for both in EDGES)}) AS first,
            least({", ".join(f"greatest({both})" for both in EDGES)}) AS last
            FROM near)
        WHERE first <= last AND first < 2""",
}


def load_zones(db: duckdb.DuckDBPyConnection, file: Path) -> None:
    package = Path(str(resources.files("duckdb_extension_spatial")))
    db.load_extension(str(next(package.rglob("spatial.duckdb_extension"))))
    rows = [line.split() for line in file.read_text().splitlines()]
    rings = [", ".join(map(" ".join, zip(row[1::2], row[2::2], strict=True))) for row in rows]
    shapes = [f"POLYGON(({ring}))" for ring in rings]
    db.execute(ZONES, [list(range(len(rows))), [float(row[0]) for row in rows], shapes])
    db.execute(GRID)


def main() -> None:
    job, *zones = sys.argv[1:]
    db = duckdb.connect(config={"autoinstall_known_extensions": False})
    db.execute(MACROS)
    if zones:
        load_zones(db, Path(zones[0]))
    for line in sys.stdin:
        threads, file = line.rstrip("\n").split("\t")
        db.execute(f"SET threads = {int(threads)}")
        db.execute("SET VARIABLE file = ?", [file])
        db.execute(EVENTS)
        start = time.perf_counter()
        [(matches,)] = db.execute(QUERIES[job]).fetchall()
        print(time.perf_counter() - start, matches, flush=True)


if __name__ == "__main__":
    main()
