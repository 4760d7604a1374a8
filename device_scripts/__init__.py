"""Scripts to run straight from a clone: a few lines each, over edge/."""
