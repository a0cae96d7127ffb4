"""Recipes for the ops on strings and tokens."""

import itertools

from differential.onnx_graphs.call import RecipeBook
from differential.onnx_graphs.values import WORDS, dims

recipe = RecipeBook()


@recipe("RegexFullMatch")
def regex_full_match(c):
    c.first(least=0)
    c.set("pattern", "", ".", "a|ab", r"\pL+", "(?i)é.*", r"\d+", needed=True)


@recipe("StringNormalizer")
def string_normalizer(c):
    count = c.draw.integer(1, 6)
    if c.draw.chance(0.7):
        c.data(0, [count])
    else:  # ONNX Runtime needs the 1 declared.
        c.fixed(0, c.rng.choice(WORDS, [1, count]))
    # ONNX Runtime's default locale need not be installed.
    c.set("locale", "C.UTF-8", "C", needed=True)
    c.set("stopwords", c.draw.shuffled(WORDS)[: c.draw.integer(1, len(WORDS))])


@recipe("TfIdfVectorizer")
def tf_idf_vectorizer(c):
    c.data(0, dims(c.draw, c.draw.integer(1, 2)), (0, 3))
    of_strings = c.dtype(0).kind == "O"
    tokens = WORDS[:3] if of_strings else range(3)
    longest = c.set("max_gram_length", 2, 1, 3)
    c.set("min_gram_length", c.draw.integer(1, longest))
    c.set("max_skip_count", 0, 1, 2, 9)
    c.set("mode", "TF", "IDF", "TFIDF")
    pool, starts, count = [], [], 0
    for length in range(1, c.draw.integer(longest, 3) + 1):
        grams = c.draw.shuffled(list(itertools.product(tokens, repeat=length)))
        grams = grams[: c.draw.integer(length == longest, len(grams))]
        starts.append(len(pool))
        pool += itertools.chain(*grams)
        count += len(grams)
    c.set("ngram_counts", starts)
    c.set("ngram_indexes", c.draw.shuffled(range(count + 2))[:count])
    c.set("weights", c.rng.uniform(0.5, 2, count).tolist())
    c.set("pool_strings", pool if of_strings else None, needed=True)
    c.set("pool_int64s", None if of_strings else pool, needed=True)
