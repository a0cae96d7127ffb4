"""The model $MODEL behind FastAPI, the quickest plain way: no thread, schema or second encoder."""

import os

import numpy as np
import onnxruntime
from fastapi import FastAPI, Request
from fastapi.responses import JSONResponse

options = onnxruntime.SessionOptions()
options.intra_op_num_threads = 1
session = onnxruntime.InferenceSession(os.environ["MODEL"], options)
app = FastAPI()


@app.post("/v1/models/default:predict")
async def predict(request: Request) -> JSONResponse:
    rows = np.array((await request.json())["instances"], np.float32)
    return JSONResponse({"predictions": session.run(None, {"x": rows})[0].tolist()})
