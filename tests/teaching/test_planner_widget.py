from pinfold import plan
from pinfold.teaching import planner


def test_the_plan_follows_the_sliders():
    controls, view = planner(recoveries_per_year=3e8, guesses=2).children
    by_label = {control.description: control for control in controls.children}
    assert plan(recoveries_per_year=3e8, guesses=2)._repr_html_() in view.value
    by_label["Stolen"].value = 1 / 8
    assert plan(recoveries_per_year=3e8, guesses=2, f_secret=1 / 8)._repr_html_() in view.value
    by_label["Limit on p99"].value = 10
    assert "the smallest fix is p99" in view.value


def test_goals_without_a_limit_start_at_none():
    assert f"{plan(design='paper').hsms:,} SoloKey" in planner(design="paper").children[1].value
