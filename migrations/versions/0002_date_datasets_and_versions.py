"""Note when a dataset got its name, for merging, and when a version was last used, for pruning."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.add_column("_dataset", sa.Column("made", sa.DateTime()))
    op.add_column("_version", sa.Column("used", sa.DateTime()))
