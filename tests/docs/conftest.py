import pytest

from tests.docs.reader import Reader
from tests.support.platforms import Telegram
from tests.support.stack import Stack


@pytest.fixture
def reader(tmp_path, receiver, model_server):
    stack = Stack(tmp_path)  # with the default lease and ladder, which the pages show
    with Telegram() as telegram:
        yield Reader(stack, receiver, model_server, telegram)
        stack.close()
