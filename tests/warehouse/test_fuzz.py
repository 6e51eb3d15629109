import pytest
from fuzzing import FILES, TEXTS, fuzz


@pytest.mark.parametrize("name", [*FILES, *TEXTS])
def test_damaged_input_is_read_or_refused_with_a_message(name, tmp_path):
    outcomes = fuzz(name, 60 if name in FILES else 2000, tmp_path)
    assert outcomes["read"] and outcomes["refused"] + (name == "swf")
