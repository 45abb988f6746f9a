import pytest

from tidescale.kube.errors import UnknownKindError
from tidescale.kube.store import Store


def pod(key, version="1", uid=None, size=0):
    namespace, _, name = key.rpartition("/")
    return {
        "metadata": {"namespace": namespace, "name": name, "uid": uid or key, "resourceVersion": version},
        "n": size,
    }


@pytest.fixture
def store():
    made = Store()
    made.track("Pod", lambda raw: (raw["metadata"]["name"], raw["n"]))
    return made


def record(store, kind="Pod"):
    events = []
    store.on(
        kind,
        add=lambda new: events.append(("add", new)),
        update=lambda old, new: events.append(("update", old, new)),
        delete=lambda last: events.append(("delete", last)),
    )
    return events


def test_it_keeps_what_the_reader_returns_and_tells_every_handler(store):
    first, second = record(store), record(store)
    store.add("Pod", pod("shop/a"))
    store.update("Pod", pod("shop/a", "2", size=5))
    assert store.get("Pod", pod("shop/a")) == store.get_by_key("Pod", "shop/a") == ("a", 5)
    assert store.list("Pod") == [("a", 5)]
    store.delete("Pod", pod("shop/a"))
    store.delete("Pod", pod("shop/never"))

    assert store.get_by_key("Pod", "shop/a") is None
    assert first == second == [("add", ("a", 0)), ("update", ("a", 0), ("a", 5)), ("delete", ("a", 5))]


def test_an_update_with_an_unchanged_version_is_ignored_but_one_without_a_version_is_not(store):
    store.add("Pod", pod("shop/a"))
    store.add("Pod", pod("shop/b", None))
    events = record(store)
    store.update("Pod", pod("shop/a", size=5))
    store.update("Pod", pod("shop/b", None, size=5))
    assert store.list("Pod") == [("a", 0), ("b", 5)]
    assert events == [("update", ("b", 0), ("b", 5))]


def test_a_replace_tells_the_difference_and_a_new_object_of_an_old_name_is_no_update(store):
    store.replace("Pod", [pod(f"shop/{name}") for name in ("same", "edited", "gone", "remade")])
    events = record(store)
    fresh = [pod("shop/same"), pod("shop/edited", "2", size=1), pod("shop/remade", "3", "other", 2), pod("shop/new")]
    store.replace("Pod", fresh)
    assert events == [
        ("delete", ("gone", 0)),
        ("update", ("edited", 0), ("edited", 1)),
        ("delete", ("remade", 0)),
        ("add", ("remade", 2)),
        ("add", ("new", 0)),
    ]


def test_a_replace_in_one_namespace_leaves_the_others(store):
    store.replace("Pod", [pod("shop/a"), pod("shop-2/b")])
    store.replace("Pod", [], "shop")
    assert store.list("Pod") == [("b", 0)]


def test_a_replace_that_breaks_off_changes_nothing(store):
    def pages():
        yield pod("shop/b")
        raise OSError("cut")

    store.add("Pod", pod("shop/a"))
    with pytest.raises(OSError, match="cut"):
        store.replace("Pod", pages())
    assert store.list("Pod") == [("a", 0)]


def test_an_object_in_no_namespace_has_its_name_as_its_key(store):
    store.track("Node", lambda raw: raw["n"])
    store.add("Node", pod("node-1"))
    assert store.get_by_key("Node", "node-1") == 0
    assert store.kinds() == ("Pod", "Node")


@pytest.mark.parametrize(
    ("method", "arguments"),
    [
        *((method, [pod("shop/a")]) for method in ("add", "update", "delete", "get")),
        ("get_by_key", ["shop/a"]),
        ("replace", [[]]),
        ("list", []),
        ("on", []),
    ],
)
def test_an_unknown_kind_is_an_error(store, method, arguments):
    with pytest.raises(UnknownKindError, match=r"does not hold the kind 'pods'\. Did you mean 'Pod'"):
        getattr(store, method)("pods", *arguments)
