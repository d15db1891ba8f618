"""Runs batches on a Dask cluster. `driver` is this side, and `host` the side of a worker."""
