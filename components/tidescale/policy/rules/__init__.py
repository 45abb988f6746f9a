"""One function for each policy: it takes a resource, the stack and the settings, and yields what it finds."""
