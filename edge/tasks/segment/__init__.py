"""Segmentation on a board: masks, how much each class covers, and their scores."""
