"""A mechanism's options."""

import pytest

import fastscore as fs


@pytest.mark.parametrize(
    "mechanism", ["kdtree:entropy_threshold=zz", "dawa:dpcomp=2", "privelet:plain_axes=x", "geometric:upper=0.5"]
)
def test_a_bad_value_is_refused_by_its_name_before_the_truth_is_opened(tmp_path, mechanism):
    name, option = mechanism.split("=")[0].split(":")
    with pytest.raises(fs.InputError, match=f"^The option {option} of {name} must be"):
        fs.sweep(tmp_path / "absent.csv", epsilon=1, mechanism=mechanism)
