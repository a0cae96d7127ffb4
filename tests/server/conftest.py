import shutil

import models
import pytest
from harness import SHARED, Server


@pytest.fixture(scope="session")
def zoo(tmp_path_factory):
    """The base paths of the models that no test changes."""
    root = tmp_path_factory.mktemp("zoo")
    makers = [models.scale, models.lookup, models.echo, models.count, models.signatures]
    paths = {make.__name__: make(root / make.__name__ / "1") for make in makers}
    half = SHARED / "models/savedmodel-half-plus-two-tf1/saved_model"
    return paths | {"half": shutil.copytree(half, root / "half/00000123").parent}


@pytest.fixture(scope="session")
def server(tmp_path_factory, zoo):
    """With the whole zoo and the usual settings."""
    started = Server(tmp_path_factory.mktemp("server"), zoo)
    yield started
    assert started.stop() == 0, started.log


@pytest.fixture
def serve(tmp_path_factory):
    """Starts servers, which must end with `status`."""
    started = []

    def start(models=None, status=0, **flags):
        started.append((Server(tmp_path_factory.mktemp("server"), models, **flags), status))
        return started[-1][0]

    yield start
    ends = [each.stop() for each, _ in started]
    assert ends == [status for _, status in started], [each.log for each, _ in started]
