"""Our models against the networks and runtimes that a user might take instead. `make bench` runs it."""
