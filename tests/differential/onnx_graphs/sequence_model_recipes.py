"""Recipes for recurrent cells and attention."""

from differential.onnx_graphs.call import RecipeBook

recipe = RecipeBook()

# With the number of parameters that each takes.
_ACTIVATIONS = {
    "Tanh": 0,
    "Sigmoid": 0,
    "Relu": 0,
    "Softsign": 0,
    "Softplus": 0,
    "LeakyRelu": 1,
    "ThresholdedRelu": 1,
    "Elu": 1,
    "Affine": 2,
    "ScaledTanh": 2,
    "HardSigmoid": 2,
}
_BOUNDED = {"HardSigmoid", "ScaledTanh", "Sigmoid", "Softsign", "Tanh"}
_WITHOUT_DEFAULTS = {"Affine", "ScaledTanh", "ThresholdedRelu"}


@recipe("GRU LSTM RNN")
def recurrent(c):
    gates, functions = {"RNN": (1, 1), "GRU": (3, 2), "LSTM": (4, 3)}[c.op]
    ways = 1 + (c.set("direction", "forward", "reverse", "bidirectional") == "bidirectional")
    steps, batch, width = c.integers(3, 1, 4)
    hidden = c.set("hidden_size", 2, 1, 5, 16, needed=True)
    order = -1 if c.set("layout", 0, 0, 1) else 1
    c.data(0, [*[steps, batch][::order], width], gentle=True)
    for index, shape in enumerate([[gates * hidden, width], [gates * hidden, hidden]], 1):
        c.data(index, [ways, *shape], (-0.5, 0.5))
    c.data(3, [ways, 2 * gates * hidden], (-0.5, 0.5))
    for index in [5, 6]:
        c.data(index, [*[ways, batch][::order], hidden], gentle=True)
    c.fixed(4, c.integers(batch, 0, steps))
    c.data(7, [ways, 3 * hidden], (-0.5, 0.5))
    drawn = [c.draw.pick(_ACTIVATIONS) for _ in range(ways * functions)]
    names = c.set("activations", None, drawn) or []
    # A gate that can pass more than it is given makes the state diverge.
    diverges = c.op != "RNN" and not _BOUNDED.issuperset(names[::functions])
    c.set("clip", *([0.5, 1.0] if diverges else [None, 0.5, 3.0]), needed=diverges)
    for count, name in enumerate(["activation_alpha", "activation_beta"]):
        numbers = [c.draw.pick([0.3, 0.7, 1.1]) for n in names if _ACTIVATIONS[n] > count]
        c.set(name, numbers or None, needed=not _WITHOUT_DEFAULTS.isdisjoint(names))


@recipe("Attention")
def attention(c):
    batch, queries, keys, shared = c.integers(4, 1, 3)
    heads, size, value_size = shared * c.draw.integer(1, 2), *c.integers(2, 1, 5)
    packed = c.draw.chance(0.5)
    c.bind(2, c.dtype(0))
    ports = [(heads, queries, size), (shared, keys, size), (shared, keys, value_size)]
    for index, (count, tokens, width) in enumerate(ports):
        shape = [tokens, count * width] if packed else [count, tokens, width]
        c.data(index, [batch, *shape], gentle=index == 1)
    c.set("q_num_heads", heads if packed else None, needed=True)
    c.set("kv_num_heads", shared if packed else None, needed=True)
    past = c.draw.pick([0, 0, 1, 3])
    c.omit(4, 5, 6)
    if past:
        c.data(4, [batch, shared, past, size], needed=True, gentle=True)
        c.data(5, [batch, shared, past, value_size], needed=True, gentle=True)
    else:
        c.fixed(6, c.integers(batch, 1, keys))
    c.bind(3, c.draw.pick(["?", c.dtype(0)]))
    front = c.draw.pick([[], [1, 1], [batch, 1], [batch, heads], [heads]])
    c.data(3, [*front, queries, past + keys], gentle=True)
    c.set("scale", 0.5, 1.0)
    c.set("softcap", 0.0, 2.0)
    c.set("softmax_precision", 1, 11)
    c.set("qk_matmul_output_mode", 0, 1, 2, 3)
    c.set("left_window_size", -1, 0, 1)
    c.set("right_window_size", -1, 0, 1)
    c.output_count = c.draw.pick([3, 4] if past else [1] if c.has(6) else [1, 3, 4])


@recipe("RotaryEmbedding")
def rotary_embedding(c):
    batch, tokens, heads, half = c.integers(4, 1, 3)
    packed = c.draw.chance(0.5)
    c.data(0, [batch, tokens, heads * 2 * half] if packed else [batch, heads, tokens, 2 * half])
    c.set("num_heads", heads, needed=packed)
    half = (c.set("rotary_embedding_dim", 0, 2 * c.draw.integer(1, half)) or 2 * half) // 2
    rows = [5] if c.data(3, [batch, tokens], (0, 4)) else [batch, tokens]
    c.data(1, [*rows, half], (-1, 1))
    c.data(2, [*rows, half], (-1, 1))


@recipe("LinearAttention")
def linear_attention(c):
    batch, tokens, key_size, value_size = c.integers(4, 1, 3)
    keys = c.set("kv_num_heads", 1, 2)
    given = c.set("v_num_heads", 0, keys, 2 * keys)
    heads, queries = given or keys, c.set("q_num_heads", keys, keys if given else 2 * keys)
    for index, width in enumerate([queries * key_size, keys * key_size, heads * value_size]):
        c.data(index, [batch, tokens, width], (-1, 1))
    if not c.data(3, [batch, heads, key_size, value_size], gentle=True):
        c.bind(3, c.dtype(0))
    rule = c.set("update_rule", "linear", "gated", "delta", "gated_delta") or "gated_delta"
    c.omit(4, 5)
    if "gated" in rule:
        c.data(4, [batch, tokens, heads * c.draw.pick([1, key_size])], (-2, 0), needed=True)
    if "delta" in rule:
        c.data(5, [batch, tokens, c.draw.pick([1, heads])], (0, 1), needed=True)
    c.set("scale", 0.0, 0.7)
