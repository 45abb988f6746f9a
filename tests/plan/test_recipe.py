import pytest

from tidescale import Recipe, Target
from tidescale.errors import InputError

WHERE = {"namespace": "staging", "name": "*"}


@pytest.mark.parametrize(
    ("fields", "why"),
    [
        ({}, "needs count="),
        ({"ready": "Ready"}, "needs count="),
        ({"count": "spec.size"}, "Write /spec/size"),
        ({"count": "/spec"}, "not a JSON pointer to a field"),
        ({"count": "/status/size"}, "written by the controller"),
        ({"count": "/metadata/labels/size"}, "must point to a number"),
        ({"count": "/spec/sets/*/size"}, "by its index"),
        ({"sleep": {"/metadata/annotations/example.com/paused": "yes"}}, "with ~1 for a slash"),
        ({"sleep": {"/metadata/labels/tidescale~1original": "9"}}, "not tidescale's"),
        ({"sleep": {"/metadata/finalizers": None}}, "cannot be written"),
        ({"sleep": {"/metadata/annotations/paused": True}}, "Put the value in quotes"),
        ({"sleep": {"/spec/a": 1, "/spec/a/b": 2}}, "overlap"),
        ({"sleep": {"/spec/a": float("nan")}}, "not a JSON value"),
        ({"sleep": "/spec/paused"}, "must map 1 to 20"),
        ({"sleep": {f"/spec/{number}x": 0 for number in range(21)}}, "must map 1 to 20"),
        ({"sleep": {"/spec/a": "x" * 8000}}, "8,000 characters"),
    ],
)
def test_a_recipe_that_cannot_work_is_refused_with_the_fix(fields, why):
    with pytest.raises(InputError, match=why):
        Recipe(**fields)


@pytest.mark.parametrize("kind", [None, "*", "daemonsets", ["caches", "deploy"], "scaledobjects.keda.sh"])
def test_a_recipe_needs_a_kind_of_its_own(kind):
    with pytest.raises(InputError, match=r"custom kind|Target the workload"):
        Target(**WHERE, kind=kind, recipe=Recipe(count="/spec/size"))


def test_a_target_takes_its_recipe_as_it_is_written_stored_or_sent_by_pulumi():
    recipe = Recipe(sleep={"/spec/size": 0, "/spec/backup": None})
    for form in (recipe.as_text(), {"sleep": {"/spec/backup": None, "/spec/size": 0.0}}):
        assert Target(**WHERE, kind="caches", recipe=form).recipe.as_text() == recipe.as_text()
