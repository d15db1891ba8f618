"""Keep the answers of `invert`, so that they can be queried."""

from alembic import op

revision = "0003"
down_revision = "0002"

TABLE = """
CREATE TABLE _candidate (
    question_id BIGINT NOT NULL, rank BIGINT NOT NULL, dataset_id BIGINT NOT NULL, asked TIMESTAMP NOT NULL,
    method VARCHAR NOT NULL, target VARCHAR NOT NULL, wanted VARCHAR NOT NULL, pinned VARCHAR NOT NULL,
    reachable BOOLEAN NOT NULL, verdict VARCHAR NOT NULL, parameters VARCHAR NOT NULL,
    predicted VARCHAR NOT NULL, spread VARCHAR NOT NULL, standard_error VARCHAR NOT NULL,
    simulated VARCHAR NOT NULL, runs BIGINT NOT NULL)
"""

VIEW = """
CREATE VIEW candidates AS
SELECT d.name AS dataset, target, wanted::JSON::MAP(VARCHAR, DOUBLE) AS wanted, reachable, verdict, rank,
       parameters::JSON AS parameters, predicted::JSON::MAP(VARCHAR, DOUBLE) AS predicted,
       spread::JSON::MAP(VARCHAR, DOUBLE) AS spread,
       standard_error::JSON::MAP(VARCHAR, DOUBLE) AS standard_error,
       simulated::JSON::MAP(VARCHAR, DOUBLE) AS simulated,
       c.runs, pinned::JSON AS pinned, method, asked, question_id
FROM _candidate c JOIN _dataset d ON d.id = c.dataset_id
"""


def upgrade() -> None:
    for statement in (TABLE, VIEW):
        op.get_bind().exec_driver_sql(statement)
