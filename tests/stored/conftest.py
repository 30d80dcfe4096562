import pytest

pytest.register_assert_rewrite("stored.sample", "stored.samples")
