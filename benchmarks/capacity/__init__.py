"""The capacity model's accuracy, against the real scheduler, and its cost on a large cluster."""
