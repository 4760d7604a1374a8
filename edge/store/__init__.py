"""The one store of a camera's pictures, and the one undo history of its page."""
