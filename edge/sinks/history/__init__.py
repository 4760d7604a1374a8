"""What a camera saw: its events in SQLite, on request with pictures and clips. See docs/history.md."""
