import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from pcvpc_core.vpc.study import load_study
from tests.vpc.study.trials import said, trial, warnings

T = trial(subjects=40, replicates=30)
OBSERVED, SIMULATED = T.observed, T.simulated
LOW = OBSERVED["DV"].between(0.001, 2)


@pytest.mark.parametrize("seed", range(12))
def test_clean_data_raise_no_warning(seed):
    clean = trial(subjects=[3, 10, 60][seed % 3], replicates=[5, 20][seed % 2], seed=seed)
    assert not warnings(load_study(clean.observed, clean.simulated))


@pytest.mark.parametrize("factor", [0.5, 2])
def test_a_wrong_model_is_not_a_wrong_upload(factor):
    assert not warnings(load_study(OBSERVED.assign(DV=OBSERVED["DV"] * factor), SIMULATED))


def near_zero(frame):
    return frame.assign(PRED=frame["PRED"].mask((frame["ID"] == 1) & (frame["TIME"] == 4), 1e-6))


def logged(frame):
    return frame.assign(DV=np.log(frame["DV"].clip(0.01) / 5), PRED=np.log(frame["PRED"] / 5))


def never_simulated():
    fixed = SIMULATED["DV"].mask(np.tile(LOW, 30), 0)
    return OBSERVED.assign(BLQ=LOW, LLOQ=2), SIMULATED.assign(DV=fixed)


@pytest.mark.parametrize(
    ("observed", "simulated", "sign"),
    [
        (
            OBSERVED.assign(PRED=OBSERVED["IPRED"]),
            SIMULATED.drop(columns="PRED"),
            "as an individual prediction does",
        ),
        (
            OBSERVED,
            SIMULATED.assign(PRED=SIMULATED["PRED"].mask(SIMULATED.index == 402, 9)),
            "differs between replicates for 1 record (row 3)",
        ),
        (OBSERVED, SIMULATED.assign(PRED=SIMULATED["PRED"] * 1.1), "PRED differs between the tables"),
        (OBSERVED.assign(DV=OBSERVED["DV"] * 1000), SIMULATED, "times the simulated ones"),
        (
            OBSERVED,
            SIMULATED.assign(DV=np.log(SIMULATED["DV"].clip(0.01))),
            "simulated values look like logarithms",
        ),
        (
            OBSERVED.assign(DV=np.log10(OBSERVED["DV"].clip(0.01))),
            SIMULATED,
            "observed values look like logarithms",
        ),
        (
            OBSERVED,
            pd.concat([SIMULATED, SIMULATED[:400].assign(REP=SIMULATED["REP"][:400] + 30)]),
            "(31 to 1 and 32 to 2)",
        ),
        (OBSERVED, pd.concat([OBSERVED.assign(REP=0), SIMULATED]), "Replicate 1 equals the observed data"),
        (near_zero(OBSERVED), near_zero(SIMULATED), "near zero for 1 record (row 4)"),
        (
            OBSERVED[OBSERVED["DV"] > 3.5],
            SIMULATED[np.tile(OBSERVED["DV"] > 3.5, 30)],
            "below the smallest observation",
        ),
        (OBSERVED[~LOW], SIMULATED, "that observed lacks"),
        (OBSERVED.drop(columns="EVID"), SIMULATED.drop(columns="EVID"), "If these are dose rows"),
        (OBSERVED, SIMULATED.assign(DOSE=100), "DOSE differs between observed and simulated for 80 records"),
        (*never_simulated(), "same value in every replicate"),
        (OBSERVED, SIMULATED.assign(IPRED=SIMULATED["DV"]), "no residual error"),
        (OBSERVED.assign(DV=OBSERVED["DV"].mask(OBSERVED.index == 2, -99)), SIMULATED, "is -99 in row 3"),
        (OBSERVED.assign(BLQ=LOW, LLOQ=2000), SIMULATED, "nothing marks as censored lie below the LLOQ"),
        (logged(OBSERVED).assign(LLOQ=0.5), logged(SIMULATED), "the logarithm of the limit"),
        (OBSERVED.assign(MDV=LOW, LLOQ=2), SIMULATED, "mark them in a BLQ column"),
        (OBSERVED.assign(ID=OBSERVED["ID"] % 20), SIMULATED.assign(ID=SIMULATED["ID"] % 20), "comes again"),
        (OBSERVED.loc[OBSERVED.index.repeat(2)], SIMULATED.loc[SIMULATED.index.repeat(2)], "they are pooled"),
    ],
)
def test_signs_of_a_wrong_upload(observed, simulated, sign):
    study = load_study(observed, simulated)
    assert sign in " ".join(warnings(study))
    assert {finding.view for finding in study.findings} == {"data"}


def test_pred_that_is_a_probability_is_never_used():
    fitted = OBSERVED.assign(BLQ=LOW, LLOQ=2, PRED=OBSERVED["PRED"].mask(LOW, 0.3))
    samples = OBSERVED["EVID"] == 0
    both = load_study(fitted, SIMULATED)
    assert_array_equal(both.pred, OBSERVED["PRED"][samples])
    assert not warnings(both)
    alone = load_study(fitted, SIMULATED.drop(columns="PRED"))
    assert_array_equal(np.isnan(alone.pred), LOW[samples])
    assert "looks like a probability" in said(alone, "alert")


def test_a_small_pred_on_censored_rows_is_kept():
    observed, simulated = (
        frame.assign(DV=frame["DV"] / 10, PRED=frame["PRED"] / 10) for frame in (OBSERVED, SIMULATED)
    )
    study = load_study(observed.assign(BLQ=LOW, LLOQ=0.2), simulated.drop(columns="PRED"))
    assert np.isfinite(study.pred).all()


def test_the_last_digit_of_pred_may_waver():
    wavering = SIMULATED.assign(PRED=SIMULATED["PRED"] * (1 + 1e-4 * (SIMULATED["REP"] % 2)))
    assert not warnings(load_study(OBSERVED, wavering))
