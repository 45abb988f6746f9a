"""The long-running process that refreshes a stack when something is due or has changed."""
