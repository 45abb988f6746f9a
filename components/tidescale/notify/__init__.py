"""Tells people of failures, changes and coming sleeps, through Apprise."""
