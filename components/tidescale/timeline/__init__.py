"""Schedules laid out over time, for people to look at. Pure."""
