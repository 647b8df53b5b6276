import pytest


@pytest.fixture(autouse=True)
def _compatible_server(world, model_server):
    world.configure(agent=model_server.settings())
