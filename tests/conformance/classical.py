#!/usr/bin/env python3
"""Checks ONNX-ML, as scikit-learn, XGBoost and LightGBM export it, against ONNX Runtime."""

import warnings
from collections.abc import Iterator
from itertools import chain, product

import lightgbm
import numpy as np
import onnxmltools
import xgboost
from onnxmltools.convert.common.data_types import FloatTensorType
from skl2onnx import to_onnx
from skl2onnx.common.data_types import StringTensorType
from sklearn import (
    datasets,
    ensemble,
    impute,
    linear_model,
    naive_bayes,
    pipeline,
    preprocessing,
    svm,
    tree,
)
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from versus_runtime import Fed, Sample, check_all, one_node

FEATURES, KINDS = datasets.make_classification(300, 8, n_informative=5, n_classes=4, random_state=0)
X = FEATURES.astype("f4")
AMOUNTS = X[:, 0] * X[:, 1] + X[:, 2]
# Labels need not count from 0.
TWO, FOUR = KINDS % 2 * 5 + 2, KINDS * 3 - 1
GAPS = np.where(np.random.default_rng(0).random(X.shape) < 0.1, np.nan, X).astype("f4")
CODES = np.abs(X * 2).astype("i8") % 5
WORDS = np.array(["the", "Cat", "cat", "sat,", "ÉTÉ", "on", "a", "mat.", "ΟΔΟΣ", "", "x_1"], object)
NAMES = WORDS[CODES]
TEXTS = np.array(
    [" ".join(WORDS[np.abs(row[: i % 9] * 9).astype("i8") % 11]) for i, row in enumerate(X[:60])],
    object,
)


def scikit_learn() -> Iterator[Sample]:
    classifiers = [
        tree.DecisionTreeClassifier(),
        ensemble.RandomForestClassifier(11),
        ensemble.ExtraTreesClassifier(9),
        ensemble.GradientBoostingClassifier(n_estimators=9),
        ensemble.AdaBoostClassifier(n_estimators=5),
        linear_model.LogisticRegression(),
        linear_model.RidgeClassifier(),
        naive_bayes.GaussianNB(),
        svm.LinearSVC(),
        *(svm.SVC(kernel=kernel) for kernel in ("rbf", "linear", "poly", "sigmoid")),
        svm.SVC(probability=True, random_state=0),
        svm.SVC(gamma=9.0),
        pipeline.make_pipeline(
            preprocessing.StandardScaler(), linear_model.SGDClassifier("log_loss", random_state=0)
        ),
    ]
    for model, y in product(classifiers, [TWO, FOUR]):
        yield Sample(
            f"{model} of {len(set(y))}", to_onnx(model.fit(X[:200], y[:200]), X[:1]), [X[150:]]
        )
    regressors = [
        tree.DecisionTreeRegressor(),
        ensemble.RandomForestRegressor(11),
        ensemble.GradientBoostingRegressor(n_estimators=20),
        ensemble.IsolationForest(n_estimators=3),
        linear_model.LinearRegression(),
        svm.SVR(),
        svm.LinearSVR(),
        svm.OneClassSVM(nu=0.1),
    ]
    for model in regressors:
        exported = to_onnx(
            model.fit(X[:200], AMOUNTS[:200]), X[:1], target_opset={"": 17, "ai.onnx.ml": 3}
        )
        yield Sample(str(model), exported, [X[200:]])
    leaves = to_onnx(classifiers[1], X[:1], options={"zipmap": False, "decision_leaf": True})
    yield Sample("a forest's leaves", leaves, [X])
    forest = ensemble.RandomForestRegressor(5).fit(GAPS, X[:, :3])
    yield Sample("a forest with three targets", to_onnx(forest, X[:1]), [GAPS])
    steps = [
        *((preprocessing.Normalizer(norm), X) for norm in ("l1", "l2", "max")),
        (preprocessing.MinMaxScaler(), X),
        (preprocessing.RobustScaler(), X),
        (preprocessing.Binarizer(threshold=0.5), X),
        (preprocessing.KBinsDiscretizer(encode="onehot-dense"), X),
        (preprocessing.OneHotEncoder(sparse_output=False), CODES),
        (preprocessing.OrdinalEncoder(), CODES * 3),
        (impute.SimpleImputer(), GAPS),
    ]
    yield from (
        Sample(str(step), to_onnx(step.fit(data), data[:1]), [data]) for step, data in steps
    )


def boosters() -> Iterator[Sample]:
    ports = [("x", FloatTensorType([None, 8]))]
    mixed = np.column_stack([CODES[:, :2], GAPS[:, 2:]]).astype("f4")
    for y in [KINDS % 2, KINDS, AMOUNTS]:
        kind = "Regressor" if y is AMOUNTS else "Classifier"
        model = getattr(xgboost, f"XGB{kind}")(n_estimators=12, n_jobs=1).fit(GAPS, y)
        yield Sample(
            f"XGB{kind} of {len(set(y))}",
            onnxmltools.convert_xgboost(model, initial_types=ports),
            [GAPS],
        )
        model = getattr(lightgbm, f"LGBM{kind}")(
            n_estimators=12, n_jobs=1, verbose=-1, min_data_per_group=5, max_cat_to_onehot=2
        )
        model.fit(mixed, y, categorical_feature=[0, 1])
        yield Sample(
            f"LGBM{kind} of {len(set(y))}",
            onnxmltools.convert_lightgbm(model, initial_types=ports),
            [mixed],
        )


def strings() -> Iterator[Sample]:
    for model in [
        ensemble.RandomForestClassifier(3),
        linear_model.LogisticRegression(),
        naive_bayes.GaussianNB(),
        svm.SVC(),
    ]:
        yield Sample(f"{model} of names", to_onnx(model.fit(X, WORDS[KINDS + 2]), X[:1]), [X])
    for encoder in [
        preprocessing.OneHotEncoder(sparse_output=False, handle_unknown="ignore"),
        preprocessing.OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1),
        impute.SimpleImputer(missing_values="", strategy="constant", fill_value="none"),
    ]:
        ports = [("x", StringTensorType([None, 8]))]
        exported = to_onnx(encoder.fit(NAMES), initial_types=ports)
        yield Sample(f"{encoder} of names", exported, [WORDS[CODES * 2 + 1]])
    # ONNX Runtime's default locale need not be installed.
    usual = {"locale": "C.UTF-8"}
    for vectorizer, options in [
        (CountVectorizer(), usual),
        (CountVectorizer(analyzer="char", ngram_range=(1, 3)), usual),
        (CountVectorizer(binary=True, stop_words=["the"]), usual | {"separators": [" ", "[.,]"]}),
        (TfidfVectorizer(ngram_range=(1, 2)), usual | {"tokenexp": r"\pL|\pL\pL+"}),
    ]:
        steps = pipeline.make_pipeline(vectorizer, linear_model.LogisticRegression())
        exported = to_onnx(
            steps.fit(TEXTS[:40], WORDS[KINDS[:40]]),
            initial_types=[("x", StringTensorType([None, 1]))],
            options={type(vectorizer): options},
        )
        for texts in [TEXTS, TEXTS[:1]]:
            yield Sample(f"{vectorizer} on {len(texts)}", exported, [texts[:, None]])
    cuts = [{"tokenexp": "."}, {"tokenexp": "ca|at,|[^a ]+"}, {"separators": ["t| s", "a"]}]
    for cut, mark in product(cuts, [0, 1]):
        shortest = 1 if cut is cuts[0] else 2 + mark
        texts = Fed(TEXTS.reshape(-1, 3))
        yield one_node(
            "com.microsoft.Tokenizer", [texts], mark=mark, mincharnum=shortest, pad_value="#", **cut
        )
    for x in [NAMES, CODES]:
        pairs = {"cats_strings": ["cat", "ÉTÉ", "cat"], "cats_int64s": [1, 1, 3]}
        yield one_node("ai.onnx.ml.CategoryMapper", [Fed(x)], **pairs)


def single_ops() -> Iterator[Sample]:
    values = Fed(np.array([[0.5], [1], [1.5], [np.nan], [np.inf], [-np.inf]], "f4"))
    for mode, nan, function in product(
        ["LEQ", "LT", "GTE", "GT", "EQ", "NEQ"], [0, 1], ["SUM", "AVERAGE", "MIN", "MAX"]
    ):
        yield one_node(
            "ai.onnx.ml.TreeEnsembleRegressor",
            [values],
            aggregate_function=function,
            nodes_modes=[f"BRANCH_{mode}", "LEAF", "LEAF", "LEAF"],
            nodes_missing_value_tracks_true=[nan, 0, 0, 0],
            nodes_treeids=[0, 0, 0, 1],
            nodes_nodeids=[0, 1, 2, 0],
            nodes_featureids=[0] * 4,
            nodes_values=[1.0] * 4,
            nodes_truenodeids=[1, 0, 0, 0],
            nodes_falsenodeids=[2, 0, 0, 0],
            n_targets=2,
            base_values=[0.0, 0.5],
            target_treeids=[0, 0, 1],
            target_nodeids=[1, 2, 0],
            target_ids=[0, 1, 1],
            target_weights=[1.0, 2.0, 4.0],
        )
    for transform in ["SOFTMAX", "LOGISTIC", "SOFTMAX_ZERO"]:
        yield one_node(
            "ai.onnx.ml.LinearRegressor",
            [Fed(X)],
            targets=3,
            coefficients=[0.0] * 8 + X[:2].ravel().tolist(),
            post_transform=transform,
        )
    yield one_node("ai.onnx.ml.FeatureVectorizer", [Fed(X), Fed(X)], inputdimensions=[3, 10])
    yield one_node(
        "ai.onnx.ml.Imputer", [Fed(CODES)], imputed_value_int64s=[9], replaced_value_int64=2
    )
    yield one_node(
        "ai.onnx.ml.LabelEncoder",
        [Fed(CODES)],
        keys_int64s=[1, 3],
        values_floats=[0.5, 2.0],
        default_float=7.0,
    )


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    check_all(__doc__, chain(scikit_learn(), boosters(), strings(), single_ops()))
