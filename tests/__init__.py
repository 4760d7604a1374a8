import os

# The stand-in for TensorRT imports ONNX Runtime before our backend can switch this off.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
