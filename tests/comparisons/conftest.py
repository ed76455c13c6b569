from concurrent.futures import ThreadPoolExecutor

import pytest


@pytest.fixture
def here():
    """Options that keep an audit in this process."""
    with ThreadPoolExecutor(1) as executor:
        yield {"executor": executor, "jobs": 1}
