"""The network, data sets, the trainer and inherited weights. Needs torch."""
