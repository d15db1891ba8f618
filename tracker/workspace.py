"""The folder that holds the store, MLflow's database and its artifacts."""

import os
from pathlib import Path

from tracker.sim.inputs import TrackerError

PathLike = str | os.PathLike[str]


class Workspace:
    def __init__(self, folder: PathLike | None = None) -> None:
        chosen = folder or os.environ.get("TRACKER_WORKSPACE") or "tracker-workspace"
        self.named = bool(folder)
        self.folder = Path(chosen).expanduser().resolve()
        if self.folder.exists() and not self.folder.is_dir():
            raise TrackerError(f"The workspace {self.folder} is a file. Name a folder.")
        if "?" in str(self.folder):
            raise TrackerError(f"DuckDB cannot write in {self.folder}. Choose a path with no question mark.")
        self.store = self.folder / "tracker.duckdb"
        self.mlflow_database = self.folder / "mlflow.db"
        self.artifacts = self.folder / "artifacts"
        self.reports = self.folder / "reports"
        self.pending = self.folder / "pending"
        self.backups = self.folder / "backups"
        self.shards = self.folder / "shards"

    def artifacts_of(self, mlflow_run_id: str) -> Path:
        return self.artifacts / Path(mlflow_run_id).name / "artifacts"

    def find_shards(self) -> list[Workspace]:
        return [Workspace(path.parent) for path in sorted(self.shards.glob(f"*/{self.store.name}"))]
