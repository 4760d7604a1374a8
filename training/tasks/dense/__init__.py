"""What detection and segmentation share: the split, the shape of the input, and the two stages."""
