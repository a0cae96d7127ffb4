import os
import sys
from importlib.machinery import PathFinder

import libinfer.onnxruntime as stand_in

# Where ONNX Runtime is installed, its Python tools (quantization, transformers) stay usable.
_others = [folder for folder in sys.path if folder != os.path.dirname(__file__)]
if _installed := PathFinder.find_spec("onnxruntime", _others):
    stand_in.__path__.extend(_installed.submodule_search_locations or ())
sys.modules["onnxruntime"] = stand_in
