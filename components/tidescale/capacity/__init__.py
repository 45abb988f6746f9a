"""What fits on a cluster's nodes. Pure: it works on a snapshot."""
