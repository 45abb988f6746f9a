"""`scalers.yaml`: scalers that are declared without Python. Pure, so that `tidescale check` starts quickly."""
