"""What was really saved: the rates that passes find, the ledger of those, and the report that is read from it."""
