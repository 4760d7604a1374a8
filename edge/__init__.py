"""Everything that runs on a board. Never imports torch, and runs on Python 3.8 and later."""
