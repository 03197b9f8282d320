"""Short tables for reading: estimates with their intervals as text, and a dash where there is no value."""

import numpy as np
import pandas as pd

from pcvpc_core.transitions.result import ResidualResult
from pcvpc_core.wording import p_value

ESTIMATORS = {
    "residual_uncapped": "No cap",
    "residual_cox": "Cox",
    "residual_strata": "Stratified",
    "residual_normalised": "Normalised",
    "residual_aalen_johansen": "Aalen-Johansen",
    "residual_complete_case": "Complete case",
}
"""Those that stand beside the weighted residual."""


def residual_summary(result: ResidualResult) -> pd.DataFrame:
    table = result.residuals
    columns = {
        "State": table["destination"],
        "Seen in it": table["n_in_destination"],
        "Predicted": table["mean_predicted"].map("{:z.3f}".format),
        "Observed, weighted": table["observed_weighted"].map("{:z.3f}".format),
        "Residual (95% interval)": _ranges(table[["residual_weighted", "lower", "upper"]], ".3f"),
    }
    return pd.DataFrame(
        columns
        | {
            name: table[column].map("{:z.3f}".format)
            for column, name in ESTIMATORS.items()
            if column in table
        }
    )


def person_summary(result: ResidualResult, person: str) -> pd.DataFrame:
    table = result.without(person).set_index("destination").map("{:z.3f}".format).reset_index()
    return table.set_axis(["State", "Residual", "Without the person", "Change"], axis=1)


def score_summary(result: ResidualResult) -> pd.DataFrame:
    scores = result.scores
    names = {
        "brier": ("Brier score", 3),
        "auc": ("AUC", 2),
        "calibration_intercept": ("Intercept", 2),
        "calibration_slope": ("Slope", 2),
    }
    keys = {"State": scores["destination"]} | (
        {"Model": scores["model"]} if scores["model"].max() > 1 else {}
    )
    return pd.DataFrame(
        keys | {name: _named_ranges(scores, score, digits) for score, (name, digits) in names.items()}
    )


def comparison_summary(comparison: pd.DataFrame) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "State": comparison["destination"],
            "Difference in residual": _named_ranges(comparison, "residual_difference", 3),
            "Difference in Brier score": _named_ranges(comparison, "brier_difference", 4),
        }
    )


def cox_summary(report: pd.DataFrame) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "Term": report["term"],
            "Coefficient": report["coefficient"].map("{:z.3g}".format),
            "Hazard ratio (95% interval)": _ranges(report[["hazard_ratio", "lower", "upper"]], "#.4g"),
            "No effect": report["p"].map(p_value),
            "Proportional hazards": report["p_proportional_hazards"]
            .map(p_value, na_action="ignore")
            .fillna("–"),
        }
    )


def _named_ranges(table: pd.DataFrame, name: str, digits: int) -> list[str]:
    return _ranges(table[[name, f"lower_{name}", f"upper_{name}"]], f".{digits}f")


def _ranges(table: pd.DataFrame, style: str) -> list[str]:
    return [
        "{1:z{0}} ({2:z{0}} to {3:z{0}})".format(style, *row) if np.isfinite(row).all() else "–"
        for row in table.to_numpy()
    ]
