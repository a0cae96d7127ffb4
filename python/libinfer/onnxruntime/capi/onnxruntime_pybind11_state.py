from libinfer.onnxruntime import *  # noqa: F403
from libinfer.onnxruntime._errors import *  # noqa: F403
