import pytest

pytestmark = pytest.mark.browser


def see(dashboard, text):
    from playwright.sync_api import expect

    expect(dashboard.page.get_by_text(text).first).to_be_visible()


def after_bootstrap(dashboard):
    """Its redraw could land between a script's two clicks."""
    dashboard.page.get_by_text("a preview of the bootstrap").wait_for(state="detached")
    dashboard.settle()
    return dashboard


def test_review_opens_with_residuals_and_weights_and_the_bootstrap_arrives_unasked(dashboard):
    dashboard.plot("residuals").get_by_text("(bootstrap)").wait_for()
    for name in ("residuals", "weights"):
        box = dashboard.plot(name).bounding_box()
        assert box["y"] + box["height"] <= 900


def test_a_click_on_a_person_shows_their_history(dashboard):
    dashboard.open("Weights")
    see(dashboard, "percentile intervals from")
    dashboard.settle()
    (points,) = dashboard.traces("Without the person", "influence")
    third = dashboard.plot("influence").evaluate("(div) => div.data.at(-1).meta.ids[2]")
    dashboard.click_point(points["x"][2], points["y"][2], name="influence")
    see(dashboard, f"Person {third} is in state")


@pytest.mark.reference
def test_the_transplant_data_read_as_unstable_and_lead_to_person_99(dashboard, shared):
    data = shared / "reference/transitions/data"
    dashboard.open("Data")
    dashboard.click("Event histories and predictions")
    dashboard.upload(*(data / f"{name}.csv.gz" for name in ("msebmtcal", "ebmtcal", "tps100")))
    dashboard.open("Weights")
    dashboard.type("Landmark", "100")
    dashboard.type("Horizon, from the landmark", "1726")
    after_bootstrap(dashboard).choose("Start state", "1")
    after_bootstrap(dashboard).choose("Censoring model", "Cox")
    chosen = dashboard.page.locator(".st-key-residuals-covariates")
    for name in ("year", "agecl", "proph", "match"):
        if name not in chosen.inner_text():
            after_bootstrap(dashboard).choose("Censoring covariates", name)
    see(dashboard, "Person 99 alone moves the residual of state 2 from 0.132 to 0.020")
    assert "weights are unstable" in dashboard.page.get_by_test_id("stAlert").first.inner_text()
    see(dashboard, "gives a weight of 55.24")
