import itertools
from contextlib import contextmanager

import pytest

from tests.proof.facts.back_end import BackEnd
from tests.proof.people import People, settings_for
from tests.proof.shop import Shop
from tests.stand_in_model import StandInModel


@pytest.fixture
def shop():
    with Shop() as server:
        yield server


@pytest.fixture
def back_end():
    with BackEnd() as server:
        yield server


@pytest.fixture
def new_store(tmp_path, cluster):
    """Opens an empty store, and gives its people and its settings. With no shop, it pays through the sandbox."""
    numbers = itertools.count()

    @contextmanager
    def opened(shop):
        folder, url = tmp_path / str(next(numbers)), cluster.new_database() if cluster else ""
        settings = settings_for(folder, url, shop, model)
        try:
            with People(settings) as people:
                yield people, settings
        finally:
            if url:
                cluster.drop_database(url)

    with StandInModel() as model:
        yield opened
