import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from scipy.optimize import minimize

from pcvpc_core import (
    InputError,
    VpcSettings,
    envelope_test,
    example_files,
    load_study,
    run_vpc,
    vpc_findings,
)
from pcvpc_core.vpc.dropout import standardised
from tests.vpc.trials import seeds, trial, typed
from validation.vpc import with_dropout

WEIGHTED = VpcSettings(dropout_weights=True, kind="continuous")


def two_visits(**columns):
    """Of four with a low first value one leaves, and of four with a high one two do."""
    ids, time = [*range(8), 0, 1, 2, 4, 5], [0] * 8 + [1] * 5
    observed = [1.0] * 4 + [9.0] * 4 + [1, 2, 3, 8, 9]
    return typed(observed, [[4] * 13, [6] * 13], ID=ids, TIME=time, **columns)


def test_weights_on_paper():
    dropout = run_vpc(two_visits(), WEIGHTED).setup.dropout
    assert dropout.weights == pytest.approx([1] * 8 + [4 / 3] * 3 + [2, 2])
    assert np.flatnonzero(dropout.left_after).tolist() == [3, 6, 7]


def test_those_whose_follow_up_was_planned_to_end_did_not_drop_out():
    end = [1, 1, 1, 1, 1, 1, 1, 0, 1, 1, 1, 1, 1]
    dropout = run_vpc(
        two_visits(END=end), VpcSettings(dropout_weights=True, planned_end="END", kind="continuous")
    ).setup.dropout
    assert dropout.weights[-2:] == pytest.approx([1.5, 1.5])


def test_the_fit_is_the_maximum_of_the_likelihood():
    study = with_dropout(np.random.default_rng(1), 0.8)
    setup = run_vpc(study, VpcSettings(dropout_weights=True, dropout_covariates=["SEX"])).setup
    records = study.records.assign(z=standardised(setup.censoring), male=study.records["SEX"] == "M")
    records = records.assign(left=~records.duplicated("ID", keep="last")).query("TIME < 24")
    design = pd.concat([records[["z", "male"]], pd.get_dummies(records["TIME"])], axis=1).to_numpy(float)
    left = records["left"].to_numpy()
    fit = minimize(lambda b: (np.logaddexp(0, design @ b) - left * (design @ b)).sum(), np.zeros(8), tol=1e-8)
    np.testing.assert_allclose(setup.dropout.terms["log_odds"], fit.x[:2], atol=1e-4)


@given(seeds)
@settings(max_examples=10)
def test_without_dropout_the_weighted_check_is_exactly_the_plain_one(seed):
    study = trial(seed, blq=0.2)
    study.records["TIME"] = np.tile(np.arange(6.0), 60)
    pd.testing.assert_frame_equal(run_vpc(study, WEIGHTED).table, run_vpc(study).table, check_exact=True)


def test_a_model_that_separates_the_leavers_is_refused():
    flag = [0, 0, 0, 1, 0, 0, 1, 1, 0, 0, 0, 0, 0]
    with pytest.raises(InputError, match="does not converge"):
        run_vpc(
            two_visits(FLAG=flag),
            VpcSettings(dropout_weights=True, dropout_covariates=["FLAG"], kind="continuous"),
        )


def test_in_the_example_dropout_makes_a_right_model_look_wrong():
    study = load_study(*example_files("dropout"))
    plain = run_vpc(study)
    assert vpc_findings(plain)[0].text.startswith("Dropout looks informative")
    assert envelope_test(plain).p_value < 0.02
    assert envelope_test(run_vpc(study, WEIGHTED)).p_value > 0.2
