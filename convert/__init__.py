"""From a checkpoint to one small graph, to TFLite and ONNX, each proved against the checkpoint."""
