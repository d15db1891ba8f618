"""Create the tables, and the public views over them."""

from alembic import op

revision = "0001"
down_revision = None

TABLES = """
CREATE TABLE _world (
    id BIGINT NOT NULL, model VARCHAR NOT NULL, version VARCHAR NOT NULL,
    parameters VARCHAR NOT NULL, outputs VARCHAR[] NOT NULL);
CREATE TABLE _case (id BIGINT NOT NULL, world_id BIGINT NOT NULL, start DOUBLE[] NOT NULL);
CREATE TABLE _stream (id BIGINT PRIMARY KEY, seed BIGINT NOT NULL, purpose VARCHAR NOT NULL);
CREATE TABLE _run (
    stream_id BIGINT NOT NULL, case_id BIGINT NOT NULL, replicate INTEGER NOT NULL,
    status SMALLINT NOT NULL, steps BIGINT NOT NULL, outputs DOUBLE[] NOT NULL,
    message VARCHAR, time_limit DOUBLE);
CREATE TABLE _trajectory (
    stream_id BIGINT NOT NULL, case_id BIGINT NOT NULL, replicate INTEGER NOT NULL,
    reach INTEGER, states BLOB NOT NULL USING COMPRESSION zstd, ends SMALLINT[] NOT NULL);
CREATE TABLE _sequence (
    id BIGINT PRIMARY KEY, condition VARCHAR NOT NULL, split VARCHAR NOT NULL, seed BIGINT NOT NULL,
    family_size BIGINT NOT NULL, slow_threshold DOUBLE);
CREATE TABLE _member (sequence_id BIGINT NOT NULL, position BIGINT NOT NULL, case_id BIGINT NOT NULL);
CREATE TABLE _label (
    stream_id BIGINT NOT NULL, case_id BIGINT NOT NULL, runs BIGINT NOT NULL, slow_threshold DOUBLE);
CREATE TABLE _graph (
    digest VARCHAR PRIMARY KEY, blend VARCHAR NOT NULL, split VARCHAR NOT NULL,
    nodes BIGINT NOT NULL, edges BIGINT NOT NULL, loops BIGINT NOT NULL);
CREATE TABLE _node (
    graph VARCHAR NOT NULL, node INTEGER NOT NULL, state BLOB NOT NULL USING COMPRESSION zstd);
CREATE TABLE _root (graph VARCHAR NOT NULL, case_id BIGINT NOT NULL, node INTEGER NOT NULL);
CREATE TABLE _edge (
    graph VARCHAR NOT NULL, low INTEGER NOT NULL, high INTEGER NOT NULL, count BIGINT NOT NULL);
CREATE TABLE _version (
    version VARCHAR PRIMARY KEY, model VARCHAR NOT NULL, fixed_id BIGINT NOT NULL,
    outputs VARCHAR[] NOT NULL, erratic VARCHAR[] NOT NULL, stochastic BOOLEAN NOT NULL,
    seeded BOOLEAN NOT NULL, made TIMESTAMP NOT NULL);
CREATE TABLE _part (
    version VARCHAR NOT NULL, key VARCHAR NOT NULL, digest VARCHAR NOT NULL, fixed BOOLEAN NOT NULL);
CREATE TABLE _dataset (
    name VARCHAR NOT NULL, id BIGINT NOT NULL, source VARCHAR NOT NULL, model VARCHAR NOT NULL,
    version VARCHAR NOT NULL, stream_id BIGINT NOT NULL, axes VARCHAR NOT NULL,
    outputs VARCHAR[] NOT NULL, points BIGINT NOT NULL, runs BIGINT NOT NULL);
CREATE TABLE _point (
    dataset_id BIGINT NOT NULL, position BIGINT NOT NULL, case_id BIGINT NOT NULL,
    first BIGINT NOT NULL, runs BIGINT NOT NULL);
CREATE TABLE _usage (
    finished TIMESTAMP NOT NULL, command VARCHAR NOT NULL,
    runs_simulated BIGINT NOT NULL, runs_reused BIGINT NOT NULL, runs_replayed BIGINT NOT NULL)
"""

RUNS = """
CREATE VIEW runs AS
SELECT xor(xor(r.case_id, r.stream_id), r.replicate) AS run_id, w.model, w.version,
       w.parameters::JSON AS parameters, r.case_id AS start_id, s.seed, s.purpose, r.replicate,
       ['done', 'timed_out', 'failed'][r.status + 1] AS status, r.steps,
       CASE WHEN r.status <> 2 THEN map(w.outputs, r.outputs) END AS outputs, r.message
FROM _run r
JOIN _case c ON c.id = r.case_id
JOIN _world w ON w.id = c.world_id
JOIN _stream s ON s.id = r.stream_id
"""

STARTS = """
CREATE VIEW starts AS
SELECT c.id AS start_id, w.model, w.version, w.parameters::JSON AS parameters,
       q.condition, q.split, q.seed, m.position, m.position // q.family_size AS family,
       q.condition = 'informed_random' AND m.position % q.family_size > 0 AS is_copy, q.slow_threshold,
       CASE WHEN w.model = 'hub_swarm' THEN [
           {'state': ['recruit', 'assess', 'travel_hub_recruit', 'travel_site', 'observe', 'explore',
                      'travel_hub_observe'][c.start[i]::INTEGER + 1],
            'site': nullif(c.start[i + 1]::INTEGER, -1),
            'x': c.start[i + 2], 'y': c.start[i + 3], 'heading': c.start[i + 4]}
           FOR i IN range(1, len(c.start), 5)
       ] END AS agents,
       CASE WHEN w.model <> 'hub_swarm' THEN c.start END AS numbers
FROM _case c
JOIN _world w ON w.id = c.world_id
LEFT JOIN _member m ON m.case_id = c.id
LEFT JOIN _sequence q ON q.id = m.sequence_id
"""

# The one definition of a label, for the view and the application alike. `wanted` names a table
# with the columns of _label. Sums of whole numbers keep the figures independent of row order.
SUMMARISE = """
CREATE MACRO _summarise(wanted) AS TABLE
SELECT l.stream_id, l.case_id, l.runs, l.slow_threshold,
       sum(r.steps)::BIGINT AS steps,
       sum(r.steps) / l.runs AS mean_time,
       sqrt((l.runs * sum(r.steps * r.steps) - sum(r.steps) * sum(r.steps))
            / nullif(l.runs * (l.runs - 1), 0)) AS sd_time,
       avg(r.outputs[l.success_at]) AS success_rate,
       count(*) FILTER (r.status = 1) AS timeouts,
       sum(r.steps) / l.runs > l.slow_threshold AS slow
FROM (
    SELECT l.*, list_position(w.outputs, 'success') AS success_at
    FROM query_table(wanted) l JOIN _case c ON c.id = l.case_id JOIN _world w ON w.id = c.world_id
) l
JOIN _run r ON r.stream_id = l.stream_id AND r.case_id = l.case_id AND r.replicate < l.runs
WHERE r.status <> 2
GROUP BY l.stream_id, l.case_id, l.runs, l.slow_threshold
HAVING count(*) = l.runs
"""

LABELS = """
CREATE VIEW labels AS
SELECT l.case_id AS start_id, w.model, s.seed, s.purpose, l.runs, l.mean_time, l.sd_time,
       l.success_rate, l.timeouts, l.slow_threshold, l.slow
FROM _summarise('_label') l
JOIN _case c ON c.id = l.case_id
JOIN _world w ON w.id = c.world_id
JOIN _stream s ON s.id = l.stream_id
"""

EDGES = """
CREATE VIEW edges AS
WITH e AS NOT MATERIALIZED (
    SELECT graph, low AS source, high AS target, count FROM _edge
    UNION ALL
    SELECT graph, high, low, count FROM _edge WHERE low <> high
)
SELECT graph, g.blend, g.split, source, target, count, count / total AS weight
FROM e
JOIN (SELECT graph, source, sum(count)::BIGINT AS total FROM e GROUP BY ALL) USING (graph, source)
JOIN _graph g ON g.digest = graph
"""

DATASETS = """
CREATE VIEW datasets AS
SELECT d.name AS dataset, p.position AS point,
       xor(xor(p.case_id, d.stream_id), unnest(range(p.first, p.first + p.runs))) AS run_id
FROM _dataset d JOIN _point p ON p.dataset_id = d.id
"""


def upgrade() -> None:
    for statement in [*TABLES.split(";"), RUNS, STARTS, SUMMARISE, LABELS, EDGES, DATASETS]:
        op.get_bind().exec_driver_sql(statement)
