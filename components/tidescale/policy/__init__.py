"""The policy rules, as plain functions. Only `pack` knows Pulumi."""
