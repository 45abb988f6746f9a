"""Turns other scalers' manifests into schedules and targets. Pure."""
