"""Random PyTorch modules, exported to ONNX."""
