"""The page: the live picture, its figures, saving and teaching."""
