"""The model $MODEL behind FastAPI: as its manual has it, and in the quickest plain way."""

import os

import numpy as np
import onnxruntime
from fastapi import FastAPI, Request
from fastapi.responses import JSONResponse
from pydantic import BaseModel

options = onnxruntime.SessionOptions()
options.intra_op_num_threads = 1
session = onnxruntime.InferenceSession(os.environ["MODEL"], options)
app = FastAPI()


class Rows(BaseModel):
    instances: list[list[float]]


@app.post("/usual")
def predict_as_usual(rows: Rows) -> dict[str, list[list[float]]]:
    return {"predictions": session.run(None, {"x": np.array(rows.instances, "f4")})[0].tolist()}


@app.post("/v1/models/default:predict")
async def predict(request: Request) -> JSONResponse:
    rows = np.array((await request.json())["instances"], np.float32)
    return JSONResponse({"predictions": session.run(None, {"x": rows})[0].tolist()})
