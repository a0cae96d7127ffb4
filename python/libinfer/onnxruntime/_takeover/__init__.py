"""With this folder on `sys.path`, `import onnxruntime` gives the stand-in.

It is a folder and no hook, because `multiprocessing` hands the path on to the workers it spawns.
"""
