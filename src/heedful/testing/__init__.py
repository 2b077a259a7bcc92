"""The promises that every transport keeps, as tests that its author can run. It needs pytest.

class TestPigeon(TransportContract):
    lacks = frozenset({"threads"})

    @pytest.fixture
    def harness(self):
        with PigeonHarness() as harness:
            yield harness
"""

import pytest

pytest.register_assert_rewrite(f"{__name__}.contract")

from heedful.testing.contract import TransportContract  # noqa: E402
from heedful.testing.harness import Ability, Harness, Shown  # noqa: E402

__all__ = ["Ability", "Harness", "Shown", "TransportContract"]
