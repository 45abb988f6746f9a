"""The scheduled jobs that keep a stack's scalers running, and the role that they need."""
