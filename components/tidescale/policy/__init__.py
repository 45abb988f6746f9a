"""The policy rules, as plain functions."""
