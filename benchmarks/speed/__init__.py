"""The whole `pulumi refresh`, timed beside Pulumi alone, a bare script and any peer."""
