"""Random ONNX graphs, drawn from the operator schemas and run by ONNX Runtime."""
