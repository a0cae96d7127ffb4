"""Compares libinfer with ONNX Runtime and OpenVINO. benchmarks/compare.py is the way in."""
