from libinfer.onnxruntime import InferenceSession, IOBinding, OrtValue

Session = InferenceSession
__all__ = ["IOBinding", "InferenceSession", "OrtValue", "Session"]
