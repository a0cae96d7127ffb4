"""One network of each family in keras.applications, on small images."""

from functools import partial

import keras
import tf_keras

from tensorflow_parity.saving import fit_batch_norms, noise, randomize, save_keras


def make_application(name, size, formats, folder, k=keras):
    k.backend.clear_session()
    model = getattr(k.applications, name)(
        weights=None, input_shape=(size, size, 3), classes=100, classifier_activation=None
    )
    randomize(model)
    images = noise(6, size, size, 3)
    if name.startswith(("EfficientNet", "MobileNetV3", "ConvNeXt")):
        images = images * 60 + 128  # They scale their own input.
    fit_batch_norms(model, images)
    save_keras(folder, model, [images[:2]], formats)


FAMILIES = {
    "ConvNeXtTiny": 64,
    "DenseNet121": 64,
    "EfficientNetB0": 96,
    "EfficientNetV2B0": 96,
    "InceptionResNetV2": 139,
    "MobileNet": 96,
    "MobileNetV2": 96,
    "MobileNetV3Small": 96,
    "NASNetMobile": 96,
    "ResNet50": 96,
    "VGG16": 32,
    "Xception": 96,
}
MAKERS = {name: partial(make_application, name, size, ["keras"]) for name, size in FAMILIES.items()}
# Keras 2 writes these with inline ops and layers of their own.
MAKERS |= {
    f"{name}_keras2": partial(make_application, name, FAMILIES[name], ["h5"], k=tf_keras)
    for name in ["ConvNeXtTiny", "EfficientNetB0", "MobileNetV3Small"]
}
