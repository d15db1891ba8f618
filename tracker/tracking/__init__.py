"""Everything that knows MLflow."""

import os
import warnings

# MLflow reads these as it loads. By default it calls out, prints to standard output, and retries
# an unreachable server for minutes.
for _name, _value in {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_MODEL_CATALOG_URI": "",
    "MLFLOW_DISABLE_AGENT_HINT": "true",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
    "MLFLOW_LOGGING_LEVEL": "WARNING",
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "3",
}.items():
    os.environ.setdefault(_name, _value)

# MLflow imports tqdm's notebook progress bar, which warns without ipywidgets. Ours needs no widgets.
warnings.filterwarnings("ignore", "IProgress not found", module=r"tqdm\.auto")
