"""Getting onto a board: the bundle, its installer, ssh, and starting at boot."""
