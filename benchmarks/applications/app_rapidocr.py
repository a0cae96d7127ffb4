"""Reads a page of text."""

import json

import numpy as np
from PIL import Image, ImageDraw, ImageFont
from rapidocr import RapidOCR

page = Image.new("RGB", (900, 640), "white")
for line in range(12):
    text = f"Order {4711 + 37 * line}: {'crates of pears ' * (1 + line % 3)}shipped"
    ImageDraw.Draw(page).text((20, 20 + 50 * line), text, "black", ImageFont.load_default(24))
found = RapidOCR()(np.array(page))
print(json.dumps([found.txts, [float(score) for score in found.scores], str(found.boxes.tolist())]))
