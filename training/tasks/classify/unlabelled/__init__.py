"""Learning from unlabelled photos, which a large pretrained model labels from the user's few labels."""
