"""Embeds 200 sentences with MiniLM."""

import json

from fastembed import TextEmbedding
from fastembed.common.model_description import ModelSource, PoolingType

name = "Xenova/all-MiniLM-L6-v2"
TextEmbedding.add_custom_model(name, PoolingType.MEAN, True, ModelSource(hf=name), 384)
sentences = [f"Parcel {n} went {'north and then ' * (n % 7)}to the harbour." for n in range(200)]
print(
    json.dumps(
        [vector[:16].tolist() for vector in TextEmbedding(name).embed(sentences, batch_size=32)]
    )
)
